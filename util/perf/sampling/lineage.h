/*
 * Gives each thread of running processes exactly one copy of a recording's events, while threads
 * keep starting.
 *
 * A root is a thread on which the events were opened. A thread that starts meanwhile inherits all,
 * some or none of them, and no system call says which. So a root gets a marker event before the
 * others and one after them, and each thread shows which markers it has whenever it gets a CPU.
 * Closing a root's events takes them from its heirs too, so a wrong root is undone and tried again.
 */
#pragma once

#include "util/sys/tasks.h"

/* Roots are numbered from 1. */
struct lineage_ops {
	/* -ESRCH if the thread got away before it had all events. */
	int (*open)(void *context, pid_t tid, uint32_t root);
	void (*close)(void *context, uint32_t root);
};

/*
 * Covers the threads of tasks->pids. Clears *complete if they come and go too fast for that: some
 * may then lack events.
 */
int lineage_cover(const struct tasks *tasks, const struct lineage_ops *ops, void *context,
		  bool *complete);
