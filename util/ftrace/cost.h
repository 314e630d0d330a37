/* What function_graph adds to a call, on this machine and at this moment. */
#pragma once

#include <stdint.h>

/*
 * Times a system call of ptool's own with and without one traced function inside it. This takes
 * hold of ftrace for a moment, so no engine may be running.
 */
int ftrace_measure_cost(uint64_t *ns);
