/* Who tasks are. ftrace knows them only by their global ids, which a pid namespace hides. */
#pragma once

#include "util/ftrace/session.h"

struct global_ids {
	uint32_t own;
	uint32_t command; /* or 0 */
};

/* In a pid namespace this records for a moment, so call it before a tracer is selected. */
int identity_find(struct session *session, struct global_ids *ids);

/* Fills in the pid and the name of the task with that tid, as far as they can still be found. */
void identity_describe(struct task *task);
