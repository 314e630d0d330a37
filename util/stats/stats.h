/* Small computations on results. */
#pragma once

#include "util/base/map.h"
#include "util/model/figure.h"
#include "util/model/result.h"

#define TOTALS_SERIES_MAX 16384

/*
 * Sums a run's intervals in bounded memory: as result_merge(), but groups that come after
 * TOTALS_SERIES_MAX series go to the overflow.
 */
int totals_add(struct result *totals, const struct result *interval);

/* The calls of a whole result that have no duration. */
struct untimed_calls {
	uint64_t missed;
	uint64_t unfinished;
	const struct series *most_unfinished; /* NULL if no call is unfinished */
};

struct untimed_calls untimed_calls_of(const struct result *result);

/* A function's calls, over all its groups and intervals. */
struct function_count {
	uint64_t timed;
	uint64_t filtered;
	uint64_t unfinished;
};

/* Zeroed is empty. */
struct function_counts {
	struct intern_pool names;
	struct map by_name; /* interned name -> struct function_count */
};

int function_counts_add(struct function_counts *counts, const struct result *result);

/* NULL if no result had that function. */
struct function_count *function_counts_find(struct function_counts *counts, const char *name);
void function_counts_clear(struct function_counts *counts);

/* The largest figure first, and equal ones by name. FIGURE_END sorts by name alone. */
void sort_series(struct result *result, enum figure figure);

/* What a counter of a BPF program comes to, per run and against the others. */
struct ratios {
	bool is_time; /* the counter is in nanoseconds */
	double per_run; /* NAN without runs, or if it was never counted */
	double cpu_share; /* of a time: 1 is one CPU, all the time; else NAN */
	double relative; /* to another metric; NAN if there is none, or that is 0 or absent */
	const char *relative_label; /* such as "per cycle" */
};

struct ratios ratios_of(const struct series *series, const struct series_counter *counter,
			uint64_t elapsed_ns);
