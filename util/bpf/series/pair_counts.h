/* Counts how well the events of a run's pairs found each other. */
#pragma once

#include "util/bpf/series/series_table.h"

/* Call it just before series_table_take(), with the same value of last. */
int pairs_count_ends(const struct series_table *table, bool last, pair_ends_list *list);
