/*
 * Turns the names of kernel functions into probes. It knows clones, duplicates, aliases, modules
 * and globs.
 */
#pragma once

#include <stddef.h>

#include "util/probe/probe.h"

/*
 * Appends a PROBE_KERNEL for each function that the patterns (NAME, GLOB, either with :mod:MODULE)
 * match; a function that several match appears once. Fails if a pattern matches nothing that can
 * be traced, or if there are more than limit functions (0: no limit).
 */
int resolve_kernel_functions(char *const *patterns, size_t count, size_t limit,
			     struct probe_set *set);

struct catalog;

/* As resolve_kernel_functions, in a catalog that need not be the running kernel's. */
int resolve_in_catalog(const struct catalog *catalog, char *const *patterns, size_t count,
		       size_t limit, struct probe_set *set);

/*
 * Marks a site on which a BPF trampoline does harm, whether or not the kernel refuses it. name is
 * one of the site's names, and decides no_fentry, in_trampolines and never_returns.
 */
void hazards_mark(struct kernel_site *site, const char *name);
