/* The limit on open files. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

/* Raises the soft limit to the hard one. False if that changed nothing. */
static inline bool descriptors_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}
