/* A series: the calls of one function, event pair or BPF program, in one group. */
#pragma once

#include <stdint.h>

#include "util/base/vec.h"
#include "util/model/group.h"
#include "util/model/histogram.h"
#include "util/model/slow_call.h"
#include "util/model/why.h"

struct result;

/* One counter of a BPF program, summed over its runs and scaled for multiplexing. */
struct series_counter {
	char *name;
	uint64_t value;
	double counted_share; /* 1 unless it was multiplexed */
};

typedef VEC(struct series_counter) series_counter_list;

/* Zeroed is empty. Each member has a row in the table of series_fields.c. */
struct series {
	char *name;
	char *module; /* profile; or NULL */
	uint32_t program_id; /* --prog; else 0 */
	struct group group;
	/* These four add up to the calls that began. */
	uint64_t count;
	uint64_t missed;
	uint64_t unfinished;
	uint64_t filtered; /* a filter left them out */
	uint64_t total_ns;
	uint64_t self_ns; /* profile */
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t recursive_ns; /* profile: calls inside one of the same function, not in total_ns */
	series_counter_list counters; /* profile --prog */
	struct histogram buckets;
	uint64_t *linear_rows; /* result.linear.rows counters, or NULL while all are 0 */
	slow_call_list slowest; /* slowest first */
	struct why why;
};

/* Timed or not. */
static inline uint64_t series_calls_begun(const struct series *series)
{
	return series->count + series->missed + series->unfinished + series->filtered;
}

/* Whether it is the group that only counts the calls that --if left out. */
static inline bool series_is_filtered_group(const struct series *series)
{
	return series->group.count && series->filtered &&
	       series->filtered == series_calls_begun(series);
}

/* Within a run's intervals, a call that is stuck is among the slowest before it is counted. */
static inline bool series_is_idle(const struct series *series)
{
	return !series_calls_begun(series) && !series->slowest.count;
}

/* Counts one timed call. linear is the result's scale, or NULL. */
int series_add_call(struct series *series, const struct linear_scale *linear, uint64_t ns);

/* Adds to one linear row alone. */
int series_add_to_row(struct series *series, const struct linear_scale *linear, size_t row,
		      uint64_t count);

/* The nearest-rank percentile, within 1%; 500 is the median. 0 if no call was timed. */
uint64_t series_percentile(const struct series *series, unsigned int per_mille);

/* 0 if no call was timed. */
uint64_t series_mean(const struct series *series);

/* The rest go through the table of fields. result is the one that holds the series, or into. */

/* Frees the contents and leaves the series empty. */
void series_clear(struct series *series);

/* Gives an empty series the name, group and so on of another, and none of its calls. */
int series_copy_identity(struct series *into, const struct series *from);

/* Adds the calls of from. */
int series_merge(struct series *into, const struct series *from, const struct result *result);

/* NULL if memory runs out. */
struct json_t *series_to_json(const struct series *series, const struct result *result);

/* Fills an empty series, which needs clearing even after a failure. */
int series_from_json(const struct json_t *object, struct series *series);
