/* The descriptors of a recording: each planned event, opened on each of its CPUs and threads. */
#pragma once

#include "util/perf/sampling/plan.h"

struct descriptor {
	const struct planned_event *event;
	int fd;
	int cpu;
	uint64_t id; /* the kernel's, which the threads that inherit the event share */
};

/* Zeroed is empty. */
struct attachment {
	VEC(struct descriptor) descriptors; /* by event, then by CPU */
	/* Some threads may have inherited an event and been given it too: see copies.h. */
	bool has_copies;
	bool counts_in_doubt; /* some threads may lack the counters */
	bool left_kernel_out; /* of an event, since this user may not watch it */
};

/* Opens every event, disabled. One that this user may open only for user mode is narrowed to it. */
int attach(struct attachment *attachment, struct plan *plan, const struct tasks *tasks);

/* Turns an event on. NULL means all, but for those that the command's execve will turn on. */
int attachment_enable(const struct attachment *attachment, const struct planned_event *event);
int attachment_disable(const struct attachment *attachment);

void attachment_clear(struct attachment *attachment);
