/* The process that undoes a run's journal if ptool dies without having done so. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct guardian {
	pid_t pid; /* or 0 */
	int channel; /* a socket; the guardian acts when ptool's end of it closes */
};

#define GUARDIAN_NONE ((struct guardian){ .channel = -1 })

/*
 * Returns once the guardian is in a session of its own. Of ptool's descriptors it keeps only the
 * journal and the lock, so both stay locked until its work is done.
 */
int guardian_start(struct guardian *guardian, const char *name, int journal, int lock);

/* Unless done says that the journal is undone, the guardian stays behind and keeps trying. */
void guardian_release(struct guardian *guardian, bool done);
