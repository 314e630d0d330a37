/* A quick test of whether a symbol can be a name or one of its clones. BPF programs use it too. */
#pragma once

#include <linux/types.h>

/* The first eight bytes of a name, or as many as it has. */
struct name_start {
	__u64 bytes;
	__u64 mask;
};

/* start is the first eight bytes of a symbol. */
static inline int name_starts_like_any(__u64 start, const struct name_start *wanted, __u32 count)
{
	for (__u32 i = 0; i < count; i++) {
		if ((start & wanted[i].mask) == wanted[i].bytes)
			return 1;
	}
	return 0;
}
