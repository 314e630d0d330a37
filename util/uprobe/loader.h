/* Which files a target runs: those that its processes have mapped, or that a command will load. */
#pragma once

#include "util/sys/root.h"
#include "util/sys/tasks.h"
#include "util/uprobe/image.h"

/* Zeroed is empty. */
struct user_target {
	image_list images; /* everything that a call may lead to */
	image_list named; /* those of them that the user meant */
	root_list roots; /* each that the tasks have, as /proc/PID/root; NULL is ptool's own */
	bool running; /* the images include what processes have mapped */
};

/*
 * binary is a path, or the name of a program or library with or without its ".so.N". A name means
 * first what the tasks use, and then what the system has. Nothing is executed.
 */
int user_target_find(struct user_target *target, const char *binary, const struct tasks *tasks);
void user_target_clear(struct user_target *target);
