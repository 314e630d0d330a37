/* What the programs and the code that loads them agree on about --if, --by, --show and --key. */
#pragma once

#include "util/expr/slots.h"

/* A call of this number plus an enum stage is linked to the code that was generated for that. */
#define CALL_EVALUATE 0x7fff0100

#define GROUP_VALUES_BITS 13
#define GROUP_VALUES_TRIES 32

/* Fixed before loading. The first five are as in struct plan. */
struct value_settings {
	__u32 at_entry;
	__u32 at_end;
	__u32 group_size;
	__u32 kept_size;
	__u32 size;
	__u32 block_bits; /* there are 2 to this power blocks */
	__u32 filters;
	__u32 keys_have_texts;
	__u32 task_ids; /* GROUP_PID or GROUP_TID if a group has a task's name */
	__u64 top_cgroup; /* the id of the one that is mounted, if a filter needs paths */
	__u64 seed; /* of the hashes, so that nobody can prepare two names with the same */
};

/* The values of an open call. Its map has room for value_settings.size bytes of slots. */
struct value_block {
	__u64 is_taken;
	__u64 slots[];
};

/* What a group's hash stands for, with value_settings.group_size bytes of slots. */
struct group_values {
	__u64 hash; /* 0 until the slots are written */
	__u64 time_ns; /* when a call had them; 0 while the entry is free */
	__u64 slots[];
};

shared_inline __u32 group_values_index(__u32 generation, __u64 hash, __u32 attempt)
{
	return generation << GROUP_VALUES_BITS | (hash + attempt) % (1 << GROUP_VALUES_BITS);
}
