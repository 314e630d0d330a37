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
 * The same, for an engine that attaches by name: if each pattern is the name of just one function,
 * it skips kallsyms, which is slow to read. Sites then have no address and no size.
 */
int resolve_kernel_functions_by_name(char *const *patterns, size_t count, size_t limit,
				     struct probe_set *set);

/* The site's address, from kallsyms if it has none; 0 if the kernel hides it. */
uint64_t resolve_address(const struct kernel_site *site);

struct catalog;

/* As resolve_kernel_functions, in a catalog that need not be the running kernel's. */
int resolve_in_catalog(const struct catalog *catalog, char *const *patterns, size_t count,
		       size_t limit, struct probe_set *set);
