/* The slowest calls of each probe: gathered from every CPU's own, and given their stacks' names. */
#pragma once

#include "util/bpf/series_table.h"
#include "util/bpf/stack_names.h"

struct slow_candidate {
	uint32_t site;
	size_t probe;
	struct slow_record record;
};

/* Zeroed is empty. */
struct slowest {
	VEC(struct slow_candidate) calls;
};

/* As drain_tallies. */
int slowest_drain(struct slowest *slowest, const struct object *object, uint32_t generation);

/* Moves the calls to the series of their groups. */
int slowest_take(struct slowest *slowest, struct stack_names *names, struct series_table *table);
void slowest_clear(struct slowest *slowest);
