/* The figures that sum up a series, under the names that text, JSON and "diff" give them. */
#pragma once

#include "util/model/result.h"

/* All but the count are times. Those from FIGURE_MIN on come from the distribution. */
enum figure {
	FIGURE_COUNT,
	FIGURE_TOTAL,
	FIGURE_SELF,
	FIGURE_AVG,
	FIGURE_MIN,
	FIGURE_P50,
	FIGURE_P90,
	FIGURE_P99,
	FIGURE_P999,
	FIGURE_MAX,
	FIGURE_END,
};

struct figure_names {
	const char *name; /* for people */
	const char *key; /* in JSON */
	unsigned int per_mille; /* 0 unless it is a percentile */
};

extern const struct figure_names figures[FIGURE_END];

/* By name or key, with or without the "_ns", in any case. FIGURE_END if there is none. */
enum figure figure_find(const char *name);

/* Only a profile has self times. */
bool figure_applies(enum figure figure, const struct result *result);

/* False for a figure that was not measured: the kernel's BPF statistics have no distribution. */
bool figure_known(enum figure figure, const struct series *series);
uint64_t figure_of(enum figure figure, const struct series *series);
