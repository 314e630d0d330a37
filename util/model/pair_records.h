/* What the programs of pairs tell expressions about a call. BPF programs include this too. */
#pragma once

#include "util/model/shared.h"
#include "util/model/usdt.h"

#define SYSCALL_ARGUMENTS 6
#define DISK_NAME_SIZE 32

/* The task that a keyed call began for. It need not be the current one, nor be alive at the end. */
struct call_owner {
	__u64 task; /* its task_struct */
	__u64 cgroup;
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u32 global_tid; /* shows whether task is still the same one */
	char comm[COMM_SIZE];
	__u64 entry; /* the index of the call in the table, by which its stacks are found */
};

/* A task beside the call's own. */
struct other_task {
	__u64 task; /* its task_struct; 0 if it is not known */
	__u32 pid;
	__u32 tid;
	char comm[COMM_SIZE];
};

struct block_issue {
	struct call_owner submitter;
	__u64 request;
	__u64 disk_name; /* its address */
	__u64 sector;
	__u32 op;
	__u32 bytes;
};

struct runqueue_entry {
	struct call_owner owner;
	__u64 preempted; /* or else woken */
};

struct syscall_entry {
	__u64 arguments[SYSCALL_ARGUMENTS];
	__u64 id; /* see syscall_id() */
};

/* The end of a system call, a request or a wait for a lock. */
struct pair_result {
	__s64 result;
};

struct lock_wait {
	__u64 lock;
	__u64 flags;
	struct other_task holder;
	__u64 has_no_holder;
};

struct usdt_values {
	__u64 arguments[USDT_ARGUMENTS_MAX];
	__u64 unreadable; /* a bit for each */
};
