/* An address space: what is mapped now, and what was until it got replaced. */
#pragma once

#include "util/base/vec.h"
#include "util/perf/machine/mapping.h"

struct mapping_run;

/* Zeroed is empty. */
struct space {
	VEC(struct mapping_run *) current; /* by address; none overlap */
	VEC(struct mapping) replaced; /* by died */
};

/* Lays a mapping over what is there. born never decreases, but 0 means "all along". */
int space_add(struct space *space, const struct mapping *mapping);

/* Fills an empty space with what another has now. */
int space_copy(struct space *space, const struct space *from);

/* NULL if nothing was there then. Valid until the space changes. */
const struct mapping *space_find(const struct space *space, uint64_t time, uint64_t address);

/* The lowest current mapping that starts above address, or NULL. */
const struct mapping *space_next(const struct space *space, uint64_t address);

/* Drops what only a lookup before time could find. */
void space_forget(struct space *space, uint64_t time);
void space_clear(struct space *space);

/* The entries that it does not share: one per run of current mappings and per replaced one. */
static inline size_t space_size(const struct space *space)
{
	return space->current.count + space->replaced.count;
}
