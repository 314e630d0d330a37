/* The slowest calls of each probe: gathered from every CPU's own, and given their stacks' names. */
#pragma once

#include "util/bpf/series_table.h"
#include "util/symbols/kernel_names.h"

struct slow_candidate {
	uint32_t site;
	size_t probe;
	struct slow_record record;
};

/* Zeroed is empty. */
struct slowest {
	VEC(struct slow_candidate) calls;
	struct kernel_names *kernel; /* if stacks need them */
};

/* Reads the kernel's symbols, if stacks will need them. */
int slowest_prepare(struct slowest *slowest, const struct object *object);

/* Polling reads the symbols of new modules. It is due when the descriptor, if not -1, is ready. */
int slowest_wake_fd(const struct slowest *slowest);
int slowest_poll(struct slowest *slowest);

/* As drain_tallies. */
int slowest_drain(struct slowest *slowest, const struct object *object, uint32_t generation);

/* Moves the calls to the series of their groups. */
int slowest_take(struct slowest *slowest, struct series_table *table);
void slowest_clear(struct slowest *slowest);
