/* What "ptool check" found. */
#pragma once

#include <sys/types.h>

#include "util/base/vec.h"

/* Something that this kernel and this user can do, or cannot. */
struct ability {
	const char *name;
	const char *use; /* what it is needed for */
	const char *heading; /* of the section that it opens; or NULL */
	char *problem; /* why it does not work, and the remedy; NULL if it works */
};

struct check_result {
	const char *kernel;
	uid_t user;
	int cleared_runs; /* killed runs whose changes to the kernel were undone */
	const char *default_probe; /* of latency -b, for kernel functions; NULL without BPF */
	const char *default_probe_reason;
	VEC(struct ability) abilities;
};
