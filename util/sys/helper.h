/* Processes that ptool forks to act for it while it is stopped, or after it has been killed. */
#pragma once

#include <stddef.h>

/*
 * In the new process: takes this name and a session of its own, blocks all signals, and closes all
 * descriptors but those in kept, which it sorts.
 */
void helper_detach(const char *name, int *kept, size_t count);
