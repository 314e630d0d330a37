/* Resolves the names of kernel functions, with BPF's help where that is quicker. */
#pragma once

#include "util/probe/probe.h"

/* As resolve_kernel_functions(). */
int lookup_kernel_functions(char *const *patterns, size_t count, size_t limit,
			    struct probe_set *set);

/* The same for the BPF engine, which can use a plain name whose address the kernel hides. */
int lookup_kernel_functions_for_bpf(char *const *patterns, size_t count, size_t limit,
				    struct probe_set *set);
