/* The kernel's filters on functions and CPUs. The decoder narrows further what they let through. */
#pragma once

#include "util/ftrace/session.h"

/* -G, which acts on every instance. */
int filters_set_roots(const struct session *session);

/* -T and -N. */
int filters_set_functions(const struct session *session);

int filters_set_cpus(const struct session *session);

/* Whether the entry of the execve system call gets through. */
bool filters_pass_execve(const struct ftrace_config *config);
