/* Empties the kernel's tallies into the ledger. */
#pragma once

#include "util/bpf/ledger.h"

/* No program may be writing to the generation. With reuse, it is left ready for them again. */
int drain_tallies(struct ledger *ledger, uint32_t generation, bool reuse);

/* Whether the sparse map in use is filling up. */
bool drain_is_due(const struct latency_object *object);
