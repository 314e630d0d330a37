#include "util/model/metric.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(event) PERF_COUNT_HW_##event, PERF_TYPE_HARDWARE
#define SOFTWARE(event) PERF_COUNT_SW_##event, PERF_TYPE_SOFTWARE
#define CACHE_READ(cache, outcome)                                             \
	CACHE_CONFIG(PERF_COUNT_HW_CACHE_##cache, PERF_COUNT_HW_CACHE_OP_READ, \
		     PERF_COUNT_HW_CACHE_RESULT_##outcome),                    \
		PERF_TYPE_HW_CACHE
#define PER_MILLION .ratio = { "instructions", 1e6, "per million instructions" }

const struct metric metrics[] = {
	{ "cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS), .ratio = { "cycles", 1, "per cycle" } },
	{ "l1d_loads", CACHE_READ(L1D, ACCESS) },
	{ "llc_misses", CACHE_READ(LL, MISS), PER_MILLION },
	{ "itlb_misses", CACHE_READ(ITLB, MISS), PER_MILLION },
	{ "dtlb_misses", CACHE_READ(DTLB, MISS), PER_MILLION },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), .is_time = true },
	{ "task-clock", SOFTWARE(TASK_CLOCK), .is_time = true },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{},
};

const struct metric *metric_named(const char *name)
{
	for (const struct metric *metric = metrics; metric->name; metric++) {
		if (strcmp(metric->name, name) == 0)
			return metric;
	}
	return NULL;
}

const struct metric *metric_counting(uint32_t type, uint64_t config)
{
	for (const struct metric *metric = metrics; metric->name; metric++) {
		if (metric->type == type && metric->config == config)
			return metric;
	}
	return NULL;
}
