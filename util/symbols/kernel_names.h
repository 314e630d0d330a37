/*
 * Names the running kernel's addresses while modules come and go. A module is often loaded where
 * another was, so each question comes with the time at which the address was seen. All times are
 * CLOCK_MONOTONIC.
 */
#pragma once

#include "util/symbols/symtab.h"

struct kernel_names;

/* Call it before measuring starts. Fails as kallsyms_shared does. */
int kernel_names_create(struct kernel_names **names);
void kernel_names_destroy(struct kernel_names *names);

/* Readable when kernel_names_update has work; or -1. */
int kernel_names_fd(const struct kernel_names *names);

/*
 * Catches up with the modules, at the cost of one system call if none has changed. A module's
 * symbols can be read only while it is loaded, so call it soon after the descriptor is readable.
 */
int kernel_names_update(struct kernel_names *names);

/*
 * Sets *symbol to the function that was at address at that time, or to NULL. The time must be no
 * later than the last update. The symbol lives as long as names.
 */
int kernel_names_find(struct kernel_names *names, uint64_t address, uint64_t time_ns,
		      const struct symbol **symbol);

/*
 * When the modules first changed after time_ns, or UINT64_MAX. Answers for time_ns may be cached
 * until then. An update can bring it forward.
 */
uint64_t kernel_names_next_change(const struct kernel_names *names, uint64_t time_ns);
