/* Empties the kernel's tallies into the table of series. */
#pragma once

#include "util/bpf/series/series_table.h"

/* No program may be writing to the generation. It is left ready for them again. */
int drain_tallies(struct object *object, uint32_t generation, struct series_table *table);

/* Whether the generation's sparse table is filling up. */
bool drain_is_due(const struct object *object, uint32_t generation);
