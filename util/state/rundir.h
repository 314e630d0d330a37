/* ptool's folder under /run, which only root can enter, and the locked files in it. */
#pragma once

#include <stdbool.h>

#define RUNDIR "/run/ptool"

/*
 * Opens the folder and locks it, so that one run at a time creates or takes over a journal.
 * Refuses a link, and a folder that others could write to. -ENOENT if it is not there and create
 * is false.
 */
int rundir_enter(bool create);

/* Opens a plain file in the folder for reading and writing. It never follows a link. */
int rundir_open(int folder, const char *name, int flags);

void rundir_remove(const char *name);
