/* The series of an interval, one for each probe and group, as the kernel's tallies come in. */
#pragma once

#include "util/base/map.h"
#include "util/bpf/series/subjects.h"
#include "util/model/result.h"

/* What a BPF program's timed runs on one CPU add up to. Counters are scaled CPU by CPU. */
struct cpu_sums {
	uint64_t runs;
	uint64_t total_ns;
	uint64_t switches; /* in missed runs too */
	uint64_t counters[PROG_METRICS_MAX];
};

struct series_row {
	size_t probe;
	uint16_t subject; /* 0 unless the probe has a series for each of several */
	struct series series;
	uint64_t named_ns; /* when the task had the name in series.group */
	struct cpu_sums *cpus; /* for each CPU if the config has on_cpu_only; else NULL */
};

struct series_table {
	const struct object *object;
	struct map by_values;
	struct map by_id;
	VEC(struct series_row *) rows;
	size_t groups;
	struct subjects *subjects; /* or NULL */
};

int series_table_open(struct series_table *table, const struct object *object);
void series_table_clear(struct series_table *table);

/*
 * The row of a group, which is all zeros without --by. Past the limit, and for a NULL group, it is
 * the probe's overflow row. NULL if memory ran out.
 */
struct series_row *series_table_find(struct series_table *table, size_t probe,
				     const struct group_id *id);

/* The same for a call that is not in the tallies yet. kept is what values_copy() took from it. */
struct series_row *series_table_find_call(struct series_table *table, size_t probe,
					  const struct group_id *id, const void *kept);

/* Under --by, the calls that --if left out have a row of their own. id may be NULL. */
struct series_row *series_table_find_filtered(struct series_table *table, size_t probe,
					      const struct group_id *id);

/* Keeps the latest name of a process or thread. */
int series_row_name(struct series_row *row, const char *comm, uint64_t time_ns);

/*
 * Moves the series to result, and starts the next interval. Unfinished calls stay until the last.
 * skipped, unless it is NULL, is not 0 for each probe whose series are left out.
 */
int series_table_take(struct series_table *table, const int *skipped, bool last,
		      struct result *result);
