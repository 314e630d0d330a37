/* The programs that follow where a task's time goes, for --why. */
#pragma once

#include "util/bpf/tracker.h"

/* Before loading. */
void why_choose_programs(const struct object *object);

/* Afterwards, and before any call can begin. */
int why_attach(struct tracker *tracker);
