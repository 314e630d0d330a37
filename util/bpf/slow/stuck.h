/* Finds the calls that are still open, and where their threads are now. */
#pragma once

#include "util/bpf/object/task_stacks.h"

struct stuck_call {
	struct slow_record *record; /* its duration is the call's age */
	struct task_snapshot *snapshot; /* or NULL */
};

/* Zeroed is empty. */
struct stuck_calls {
	VEC(struct stuck_call) calls; /* oldest first */
	size_t left_out; /* beyond the limits */
};

struct stuck_search {
	/* For the calls that began after the first time, up to the second. */
	uint64_t after_ns;
	uint64_t until_ns;
	size_t limit_per_probe;
};

/* It names nothing, and so is quick. The probes must not have stopped yet. */
int stuck_find(const struct object *object, struct stuck_search search, struct stuck_calls *stuck);
void stuck_clear(struct stuck_calls *stuck);
