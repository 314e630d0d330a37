/* The metrics of "profile --prog": what each one counts, and the ratio that it is read by. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct metric {
	const char *name;
	uint64_t config; /* of its perf_event_attr */
	uint32_t type;
	bool is_time; /* it counts nanoseconds */
	struct {
		const char *per; /* the metric to divide by; or NULL */
		double times;
		const char *label;
	} ratio;
};

/* The table, which ends with a NULL name. */
extern const struct metric metrics[];

/* These two return NULL for a counter that is not in the table. */
const struct metric *metric_named(const char *name);
const struct metric *metric_counting(uint32_t type, uint64_t config);

/* The config of a PERF_TYPE_HW_CACHE event. */
#define CACHE_CONFIG(cache, operation, outcome) ((cache) | (operation) << 8 | (outcome) << 16)
