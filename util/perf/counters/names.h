/* The events that have the same name on every machine: hardware, cache, software and raw ones. */
#pragma once

#include "util/perf/counters/counter.h"

/* Sets the counter's type and config. The case of letters, and '_' for '-', do not matter. */
bool names_find(const char *name, struct counter *counter);

/* The other way round. Copies nothing if the event has no name. */
bool names_of(uint32_t type, uint64_t config, char *name, size_t size);

/* "r1a8" */
bool names_find_raw(const char *name, uint64_t *config);

/* Copies the name that was probably meant, if there is one. */
bool names_suggest(const char *name, char *nearest, size_t size);
