/* The one resolver of kernel function names: clones, duplicates, aliases, modules and globs. */
#pragma once

#include <stddef.h>

#include "util/target/probe.h"

/*
 * Appends a PROBE_KERNEL for each function that the patterns (NAME, GLOB, either with :mod:MODULE)
 * match; a function that several match appears once. Fails if a pattern matches nothing that can
 * be traced, or if there are more than limit functions (0: no limit).
 */
int resolve_kernel_functions(char *const *patterns, size_t count, size_t limit,
			     struct probe_set *set);

/*
 * The same, for an engine that finds out by attaching: if each pattern is the name of just one
 * function, it skips ftrace's list, which is slow to read. Sites then have no filter_index.
 */
int resolve_kernel_functions_unchecked(char *const *patterns, size_t count, size_t limit,
				       struct probe_set *set);

/* After such a probe failed to attach: fails, with the reason, if ftrace does not list it. */
int resolve_check_traceable(const struct probe *probe);

struct catalog;

/* As resolve_kernel_functions, in a catalog that need not be the running kernel's. */
int resolve_in_catalog(const struct catalog *catalog, char *const *patterns, size_t count,
		       size_t limit, struct probe_set *set);
