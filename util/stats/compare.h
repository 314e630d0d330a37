/* Pairs the series of two results, and works out the change in each figure across their runs. */
#pragma once

#include "util/model/band.h"
#include "util/model/figure.h"
#include "util/stats/change.h"

enum side {
	OLD,
	NEW,
	SIDES,
};

/* How the time per call changed for each cause, in one band. */
struct cause_changes {
	struct change changes[CAUSES];
};

/* The cause that grew by the most time, beyond noise if that can be judged; or CAUSES. */
enum cause cause_that_grew(const struct cause_changes *causes);

struct series_pair {
	const struct series *series; /* one of them, for its name and group */
	size_t runs[SIDES]; /* in which it has timed calls */
	uint64_t missed[SIDES];
	uint64_t unfinished[SIDES];
	struct change changes[FIGURE_END];
	struct cause_changes *bands; /* BAND_KINDS of them if both sides have causes; else NULL */
};

/* Whether both results have timed calls of it. */
static inline bool pair_is_whole(const struct series_pair *pair)
{
	return pair->runs[OLD] && pair->runs[NEW];
}

struct comparison {
	const char *names[SIDES]; /* for messages */
	struct result results[SIDES];
	VEC(struct series_pair) pairs; /* those with calls, by falling total time */
};

/* A result without --repeat is its own only run. */
static inline size_t result_run_count(const struct result *result)
{
	return result->runs.count ?: 1;
}

static inline const struct result *result_run(const struct result *result, size_t index)
{
	return result->runs.count ? &result->runs.items[index] : result;
}

/* Whether both results have the runs that it takes to tell a change from noise. */
static inline bool comparison_judges_noise(const struct comparison *comparison)
{
	return comparison->results[OLD].runs.count > 1 && comparison->results[NEW].runs.count > 1;
}

/*
 * Makes the pairs from the results. First it takes out of them the ids of programs, which differ
 * from run to run, and groups that the other result does not have.
 */
int comparison_make(struct comparison *comparison);
void comparison_clear(struct comparison *comparison);
