/* Perf events, as Documentation/events.md spells them: the one parser of every -e. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

#include "util/base/cpuset.h"
#include "util/base/vec.h"

/* Where the kernel describes its PMUs, a folder for each. */
#define PMU_ROOT "/sys/bus/event_source/devices"

#define PT_PMU "intel_pt"

/* The errno for a missing PT_PMU. Any other missing PMU gives ENODEV. */
#define COUNTERS_NO_INTEL_PT ENXIO

struct counter {
	char *name; /* as typed, less white space and the N modifier: "cycles:u", "msr/tsc/" */
	char pmu[64]; /* the PMU of a PMU/.../ event; else empty */
	/* Size, type, config*, exclude_*, precise_ip, and what period= or freq= ask for. */
	struct perf_event_attr attr;
	uint64_t config_given; /* the bits of attr.config that terms set, to 0 or to 1 */
	bool counts_only; /* N: it is read, and takes no samples */
	bool mode_given; /* u or k; without them the caller may set exclude_* as it needs */
	/* A group's members follow their leader. An event outside braces leads itself. */
	size_t leader; /* an index into the list */
	double scale; /* a count times this is in unit; 1 unless sysfs says otherwise */
	char unit[32]; /* or empty; "ns" for cpu-clock and task-clock */
	bool uncore; /* the PMU has a cpumask: it counts for a package, and never for a task */
	bool has_cpus; /* it can be opened only on cpus: an uncore PMU, or one kind of core */
	struct cpuset cpus;
};

/* Zeroed is empty. */
typedef VEC(struct counter) counter_list;

/*
 * Appends the events of a comma-separated list, and on failure nothing. pmu_root is PMU_ROOT, or a
 * test's fixture. "uncore_imc/.../" gives one event for each of uncore_imc_0, uncore_imc_1 and so
 * on. Errors name the event; the caller adds the option.
 */
int counters_parse(const char *pmu_root, const char *text, counter_list *list);

/*
 * Repeats each group that has a generic hardware event for each kind of core among cpus, as
 * "cpu_core/cycles/" and "cpu_atom/cycles/". Unless the CPU is hybrid it changes nothing.
 */
int hybrid_expand(const char *pmu_root, const struct cpuset *cpus, counter_list *events);

/* Drops all but the first count events. */
void counters_truncate(counter_list *list, size_t count);
void counters_clear(counter_list *list);

/* Whether it needs the CPU's own PMU, which most virtual machines lack. */
bool counter_is_hardware(const struct counter *counter);
bool counter_is(const struct counter *counter, uint32_t type, uint64_t config);

/* Passes visit the name of each event that has the same name on every machine. */
int counters_list_generic(int (*visit)(void *context, const char *name), void *context);
