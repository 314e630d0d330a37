/* From what the kernel evaluated to the values that people read. */
#pragma once

#include "util/expr/plan.h"
#include "util/model/group.h"

/* What only the engine can name. Each returns a malloc'ed text, or NULL if it knows none. */
struct engine_namer {
	char *(*cgroup)(void *context, uint64_t id);
	char *(*user_symbol)(void *context, uint32_t pid, uint64_t address);
	void *context;
};

/*
 * Adds the terms of --by to an empty group. id is its 16 bytes. block has its slots if the id is
 * a hash, and is NULL for a call whose entry was not seen.
 */
int format_group(const struct plan *plan, size_t probe, const void *id, const void *block,
		 const struct engine_namer *namer, struct group *group);

/* The same, with one text for every value. */
int format_group_as(const struct plan *plan, const char *text, struct group *group);

/* Appends the terms of --show, from the kept part of a block. */
int format_shown(const struct plan *plan, size_t probe, const void *block,
		 const struct engine_namer *namer, value_list *values);
