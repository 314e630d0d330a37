/* What the programs of pairs and the code that loads them agree on. */
#pragma once

#include "bpf_skel/core/lock_identity.h"
#include "bpf_skel/core/shared.h"
#include "util/model/pair_records.h"

/* A program is loaded for one event of one pair, with these constants. */
enum pair_constant {
	PAIR_SITE,
	PAIR_NUMBER, /* among the run's pairs */
	PAIR_SLOT, /* the first that it has in a task, unless it is keyed */
	PAIR_IS_PLAIN, /* settings.plain */
	PAIR_IS_KEYED,
	PAIR_BEGINS, /* the event begins calls */
	PAIR_ENDS, /* it ends them; an event that is paired with itself does both */
	PAIR_HAS_RECORD, /* the context is perf's record, and not a raw tracepoint's arguments */
	PAIR_FILLS_SOURCE, /* an expression reads the event's values */
	PAIR_NEEDS_OWNER, /* something asks whose a keyed call is */
	PAIR_IGNORES_TASKS, /* it counts the calls of tasks that are not watched too */
	PAIR_SYSCALL, /* one more than the number of the only system call that counts; or 0 */
	PAIR_ARGUMENTS, /* of a USDT probe */
	PAIR_CONSTANTS
};

/* How deep a task's waits for locks can nest. Each level takes a slot. */
#define LOCK_LEVELS 4

/*
 * A system call's subject is its syscall_id(). That of a disk or a lock is one more than its
 * position in a table of descriptions.
 */
#define SUBJECT_BITS 13

/* Enough to get past the probe and the locking code. */
#define LOCK_FRAMES 10

struct subject {
	__u64 key; /* 0 while the entry is free */
	union {
		char disk[DISK_NAME_SIZE];
		struct {
			struct lock_identity lock;
			__u64 time_ns;
			__u64 stack[LOCK_FRAMES]; /* zeros follow a short one */
		};
	};
};
