/* The descriptors of a recording: each planned event, opened on each of its CPUs and threads. */
#pragma once

#include "util/perf/sampling/plan.h"

struct descriptor {
	const struct planned_event *event;
	int fd;
	int cpu;
	uint64_t id; /* the kernel's, which the threads that inherit the event share */
	uint64_t file_id; /* the same, unless it was opened after the file had listed its ids */
	int timer_fd; /* of the event's timer, if it has one */
	uint32_t root; /* see lineage.h; or 0 */
};

/* Zeroed is empty. */
struct attachment {
	VEC(struct descriptor) descriptors; /* by event, then by CPU */
	/* Some threads may have inherited an event and been given it too: see copies.h. */
	bool has_copies;
	bool has_births; /* threads started during set-up */
	bool in_doubt; /* so many that some may lack events */
	bool left_kernel_out; /* of an event, since this user may not watch it */
};

/* Opens every event, disabled. One that this user may open only for user mode is narrowed to it. */
int attach(struct attachment *attachment, struct plan *plan, const struct tasks *tasks);

/*
 * The kernel ends the events of a whole CPU for good when it goes offline. This opens them anew,
 * disabled, and descriptors move. The new ones have ids from *first_id up.
 */
int attach_cpu(struct attachment *attachment, struct plan *plan, int cpu, uint64_t *first_id);
int attachment_enable_from(const struct attachment *attachment, uint64_t first_id);

/* Turns an event on. NULL means all, but for those that the command's execve will turn on. */
int attachment_enable(const struct attachment *attachment, const struct planned_event *event);
int attachment_disable(const struct attachment *attachment);

void attachment_clear(struct attachment *attachment);
