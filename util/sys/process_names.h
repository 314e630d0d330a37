/* Finds processes by name. */
#pragma once

#include "util/sys/tasks.h"

/*
 * Appends the living processes, but for ptool itself, whose name is this: as ps shows it, or as the
 * last part of their program's path. A name with a slash is the path of the program.
 */
int processes_named(const char *name, pid_list *pids);
