/* What the programs and user space agree on for --slowest, --slower and stuck calls. */
#pragma once

#include "bpf_skel/core/shared.h"
#include "bpf_skel/core/user_stack.h"
#include "bpf_skel/core/why_shared.h"

#define SLOWEST_MAX 100
#define SLOW_STACK_MAX 32

/* Records beyond --slowest, for the tasks that are preempted while they write one. */
#define SLOW_SPARE_RECORDS 4

/* The open calls that one search can list. */
#define OPEN_CALLS_MAX 1024

struct slow_task {
	__u32 pid;
	__u32 tid; /* 0 for a call that no thread is in */
	char comm[COMM_SIZE];
};

struct kernel_stack {
	__u64 count;
	__u64 addresses[SLOW_STACK_MAX];
};

/* So many open keyed calls can have the user stack of their beginning. */
#define KEYED_USER_STACKS 256

struct keyed_user_stack {
	__u64 holder; /* one more than the index of the last entry that had it; or 0 */
	struct user_stack stack;
};

/* A slow call, or one that is still open. Its values for --show follow it; see values_copy(). */
struct slow_record {
	__u64 duration_ns; /* 0 while unused */
	__u64 time_ns;
	struct group_id group;
	struct slow_task task;
	__u32 site;
	__u32 cpu;
	__u64 return_address; /* of a user function; else 0 */
	__u64 return_slot; /* of an open one, the stack pointer at its entry; or 0 */
	__u64 task_address; /* of an open call; or 0 */
	struct account account; /* under --why; that of an open call lacks its running time */
	struct present_wait wait; /* likewise, if it has a task_address */
	struct kernel_stack kernel;
};

shared_inline __u32 slow_record_bytes(__u32 value_bytes)
{
	return sizeof(struct slow_record) + (value_bytes + 7) / 8 * 8;
}

enum slow_use {
	FOR_SLOWEST = 1,
	FOR_SLOWER = 2,
};

/* In the ring buffer. A user stack must be unwound soon, and is too large for the lists. */
struct slow_message {
	__u16 uses; /* of enum slow_use */
	__u16 generation;
	__u32 is_in_caller; /* a user function's registers are from just after its return */
	struct user_stack user;
	struct slow_record record;
};

/* For each CPU, on a cache line of its own: the calls past --slower that were not sent. */
struct thinned_count {
	__u64 calls;
} __attribute__((aligned(64)));

/* Where some thread is now. */
struct task_snapshot {
	__u32 is_taken;
	__u32 is_running; /* so the stacks are those of when it last left its CPU or its own code */
	__u64 has_hit_probe;
	struct kernel_stack kernel;
	struct user_stack user;
};
