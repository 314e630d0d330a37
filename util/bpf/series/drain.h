/* Empties the kernel's counts: the tallies into the table of series, and those of pairs. */
#pragma once

#include "util/bpf/series/series_table.h"

/* No program may be writing to the generation. It is left ready for them again. */
int drain_tallies(struct object *object, uint32_t generation, struct series_table *table);

/* Whether the generation's sparse table is filling up. */
bool drain_is_due(const struct object *object, uint32_t generation);

/*
 * Counts how well the events of each pair found each other. Call it just before
 * series_table_take(), with the same value of last.
 */
int pairs_count_ends(const struct series_table *table, bool last, pair_ends_list *list);
