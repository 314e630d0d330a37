/* The programs that follow where a task's time goes, for --why. */
#pragma once

#include "util/bpf/tracker/tracker.h"

/* Before loading. */
void why_choose_programs(const struct object *object);

/*
 * Afterwards: one before the probes of calls are attached, and one after them. Programs run in that
 * order, so under -e locks a wait for a lock lies within its call.
 */
int why_attach_first(struct tracker *tracker);
int why_attach_last(struct tracker *tracker);
