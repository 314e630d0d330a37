#include "util/model/figure.h"

#include <string.h>

const struct figure_names figures[FIGURE_END] = {
	[FIGURE_COUNT] = { .name = "count", .key = "count" },
	[FIGURE_TOTAL] = { .name = "total", .key = "total_ns" },
	[FIGURE_SELF] = { .name = "self", .key = "self_ns" },
	[FIGURE_AVG] = { .name = "avg", .key = "avg_ns" },
	[FIGURE_MIN] = { .name = "min", .key = "min_ns" },
	[FIGURE_P50] = { .name = "p50", .key = "p50_ns", .per_mille = 500 },
	[FIGURE_P90] = { .name = "p90", .key = "p90_ns", .per_mille = 900 },
	[FIGURE_P99] = { .name = "p99", .key = "p99_ns", .per_mille = 990 },
	[FIGURE_P999] = { .name = "p99.9", .key = "p999_ns", .per_mille = 999 },
	[FIGURE_MAX] = { .name = "max", .key = "max_ns" },
};

enum figure figure_find(const char *name)
{
	if (strcasecmp(name, "mean") == 0)
		return FIGURE_AVG;
	if (strcasecmp(name, "median") == 0)
		return FIGURE_P50;
	for (enum figure figure = 0; figure < FIGURE_END; figure++) {
		const char *key = figures[figure].key;
		size_t stem = strcspn(key, "_");

		if (strcasecmp(name, figures[figure].name) == 0 || strcasecmp(name, key) == 0 ||
		    (strncasecmp(name, key, stem) == 0 && !name[stem]))
			return figure;
	}
	return FIGURE_END;
}

bool figure_applies(enum figure figure, const struct result *result)
{
	return figure != FIGURE_SELF || result->kind == RESULT_PROFILE;
}

bool figure_known(enum figure figure, const struct series *series)
{
	bool needs_distribution = figure >= FIGURE_MIN;
	bool has_buckets = histogram_next(&series->buckets, 0) < BUCKET_COUNT;

	/* "profile --prog" has a total only if it counted time. */
	if (series->counters.count)
		return figure == FIGURE_COUNT || (figure == FIGURE_TOTAL && series->total_ns);
	/* Without calls, every figure is known to be 0. */
	return !needs_distribution || has_buckets || !series->count;
}

uint64_t figure_of(enum figure figure, const struct series *series)
{
	switch (figure) {
	case FIGURE_COUNT:
		return series->count;
	case FIGURE_TOTAL:
		return series->total_ns;
	case FIGURE_SELF:
		return series->self_ns;
	case FIGURE_AVG:
		return series_mean(series);
	case FIGURE_MIN:
		return series->min_ns;
	case FIGURE_MAX:
		return series->max_ns;
	default:
		return series_percentile(series, figures[figure].per_mille);
	}
}
