/* What the programs that look up kernel functions share with user space. */
#pragma once

#include <linux/types.h>

/* The names of a run, and that of ftrace's table. */
#define LOOKUP_NAMES_MAX 17

/* The longest symbol, and " [MODULE]" after it. */
#define LOOKUP_LINE_SIZE 576

/* The first eight bytes of a name, or as many as it has. */
struct name_start {
	__u64 bytes;
	__u64 mask;
};
