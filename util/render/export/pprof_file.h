/* Writes call trees as a profile in pprof's format: a protocol buffer, compressed with gzip. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/model/calltree.h"

/* A tree and what its weights are. */
struct pprof_measure {
	const char *name;
	const char *unit; /* "nanoseconds" or "count" */
	const struct calltree *tree;
};

struct pprof_profile {
	const struct pprof_measure *measures;
	size_t count; /* at least 1 */
	size_t shown_first; /* an index */
	bool starts_with_task; /* a stack's outermost name is its task's, and becomes a label */
	uint64_t duration_ns; /* or 0 */
	const char *comment; /* or NULL */
};

int pprof_file_write(FILE *out, const struct pprof_profile *profile);
