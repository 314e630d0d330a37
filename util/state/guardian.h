/* The process that undoes a run's journal if ptool dies without having done so. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct guardian {
	pid_t pid; /* or 0 */
	int leash; /* the guardian acts once this is closed */
};

#define GUARDIAN_NONE ((struct guardian){ .leash = -1 })

/*
 * Returns once the guardian is in a session of its own. Of ptool's descriptors it keeps only the
 * journal and the lock, so both stay locked until its work is done.
 */
int guardian_start(struct guardian *guardian, const char *name, int journal, int lock);

/* If the journal is not done with, the guardian stays behind and keeps trying. */
void guardian_release(struct guardian *guardian, bool done);
