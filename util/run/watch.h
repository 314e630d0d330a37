/* Notices when the tasks of -p and --tid have all exited. */
#pragma once

#include "util/sys/tasks.h"

struct watch {
	VEC(int) processes; /* pidfds */
	pid_list threads;
};

int watch_open(struct watch *watch, const struct tasks *tasks);

/* Forgets the tasks that have exited; true if none is left. */
bool watch_all_exited(struct watch *watch);

/* When to ask again: once this is readable (or -1), and after this many ms (or -1). */
int watch_fd(const struct watch *watch);
int watch_period_ms(const struct watch *watch);

void watch_clear(struct watch *watch);
