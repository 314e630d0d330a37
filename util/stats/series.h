/* Arithmetic on series of call durations. */
#pragma once

#include "util/model/result.h"

/* Counts one timed call. linear is the result's scale, or NULL. */
int series_add_call(struct series *series, const struct linear_scale *linear, uint64_t ns);

/* Adds to one linear row alone. */
int series_add_to_row(struct series *series, const struct linear_scale *linear, size_t row,
		      uint64_t count);

/* The nearest-rank percentile, within 1%; 500 is the median. 0 if no call was timed. */
uint64_t series_percentile(const struct series *series, unsigned int per_mille);

/* 0 if no call was timed. */
uint64_t series_mean(const struct series *series);

/* Adds all of from's figures to into, matching series by name and group. Leaves runs alone. */
int result_merge(struct result *into, const struct result *from);
