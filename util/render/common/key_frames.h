/*
 * The key frames of a stack: those that tell a reader where a task was. Every wait passes through
 * the scheduler, a system call's entry and a wrapper in the C library, so those say nothing.
 */
#pragma once

#include <stdbool.h>

#include "util/model/frames.h"

/* The names live as long as the stacks. Any of them may be NULL. */
struct key_frames {
	const char *function;
	const char *caller; /* of function, on the same stack */
	const char *program; /* the program's own function, if those two are not its own */
};

/* Of a task that waits, or that wakes another. */
struct key_frames key_frames_of_wait(const frame_list *kernel, const frame_list *user);

/* Of a timer sample, in which the scheduler, a lock or the C library may be the hot code. */
struct key_frames key_frames_of_sample(const frame_list *kernel, const frame_list *user);

/* Whether a kernel function only puts tasks to sleep, wakes them, or takes a lock. */
bool is_wait_machinery(const char *function);
