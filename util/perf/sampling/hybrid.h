/* A hybrid CPU has a PMU for each kind of core, and a plain "cycles" opens on only one kind. */
#pragma once

#include "util/perf/counters/counter.h"

/*
 * Repeats each group that has a generic hardware event for each kind of core among cpus, as
 * "cpu_core/cycles/" and "cpu_atom/cycles/". On other machines it changes nothing.
 */
int hybrid_expand(const char *pmu_root, const struct cpuset *cpus, counter_list *events);
