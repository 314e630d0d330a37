/* Finds events by name: generic ones (names.c), those of sysfs (pmu.c), and tracepoints. */
#pragma once

#include "util/perf/counters/counter.h"

/* Sets the counter's type and config. The case of letters, and '_' for '-', do not matter. */
bool names_find(const char *name, struct counter *counter);

/* Copies the name of the event with that type and config. False if it has none. */
bool names_of(uint32_t type, uint64_t config, char *name, size_t size);

/* Parses a raw event such as "r1a8". False if name is not one. */
bool names_find_raw(const char *name, uint64_t *config);

/* Copies the name that was probably meant, if there is one. */
bool names_suggest(const char *name, char *nearest, size_t size);

/*
 * Appends PMU/terms/ for the PMU of that name, or else for each numbered one: "uncore_imc" and
 * "imc" both mean uncore_imc_0, uncore_imc_1 and so on. Only name= names the new counters.
 */
int pmu_add_events(const char *root, const char *pmu, const char *terms, counter_list *list);

/* The same for each PMU that has an event of this name. There may be none. */
int pmu_add_named(const char *root, const char *event, counter_list *list);

/* Appends each tracepoint that matches, named SYSTEM:NAME. Fails if there is none. */
int tracepoints_add(const char *system, const char *name, counter_list *list);
