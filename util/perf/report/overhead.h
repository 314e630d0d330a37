/* Samples summed by key: the rows of "report". Its size follows the number of distinct keys. */
#pragma once

#include "util/base/map.h"
#include "util/base/vec.h"
#include "util/model/calltree.h"

/* Names are compared as pointers. What does not tell rows apart is left 0. */
struct row_key {
	const char *comm, *dso, *sym;
	uint64_t address; /* where sym starts; without a symbol, the sampled address */
	uint64_t within; /* the offset from the start of sym */
	int32_t tid, cpu, socket;
	uint32_t event;
	uint64_t interval;
};

struct row {
	struct row_key key;
	uint64_t samples, period;
	const char *task_name; /* that of the last sample */
	char level; /* '.' for user code, 'k' for the kernel, and so on, as perf shows it */

	/* From callers.c. */
	uint32_t depth; /* the most frames that a stack has from here on */
	uint64_t stamp; /* of the last stack that was counted here */
	uint64_t children; /* the period of the samples that have this row in their stack */
	struct calltree *graph; /* or NULL */
};

typedef VEC(const struct row *) row_list;

/* Zeroed is empty. */
struct overhead {
	struct map rows;
};

uint64_t row_key_hash(const struct row_key *key);

/* The row with the same key, which starts without samples if it is new; or NULL. */
struct row *overhead_reach(struct overhead *table, const struct row *row);

/* Adds to the row with the same key. */
int overhead_add(struct overhead *table, const struct row *row);
const struct row *overhead_find(const struct overhead *table, const struct row_key *key);
void overhead_clear(struct overhead *table);

/* For a row_list: by descending children and period, and then by key, so that output repeats. */
int row_compare(const void *left, const void *right);
