/* Where a call's time can go. BPF programs include this too. */
#pragma once

#include <linux/types.h>

/* Every nanosecond of a call has exactly one. */
enum cause {
	CAUSE_RUNNING, /* on a CPU, in its own code or the kernel's */
	CAUSE_IRQ, /* interrupted, by a hard or soft interrupt */
	CAUSE_RUNQUEUE, /* ready to run, and waiting for a CPU */
	CAUSE_THROTTLED, /* held back by its cgroup's CPU limit */
	CAUSE_IO, /* blocked on I/O */
	CAUSE_LOCK, /* spinning or asleep on a kernel lock */
	CAUSE_FUTEX, /* asleep on a user lock or a condition */
	CAUSE_SLEEP, /* asleep for any other reason */
	CAUSES
};

/* The time of one call or of several, by cause, and their page faults. */
struct account {
	__u64 ns[CAUSES];
	__u64 faults;
};
