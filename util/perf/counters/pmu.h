/* The PMUs that sysfs describes, and the events and terms that each one takes. */
#pragma once

#include "util/perf/counters/counter.h"

/*
 * Appends PMU/terms/ for the PMU of that name, or else for each numbered one: "uncore_imc" and
 * "imc" both mean uncore_imc_0, uncore_imc_1 and so on. Only name= names the new counters.
 */
int pmu_add_events(const char *root, const char *pmu, const char *terms, counter_list *list);

/* The same for each PMU that has an event of this name. There may be none. */
int pmu_add_named(const char *root, const char *event, counter_list *list);
