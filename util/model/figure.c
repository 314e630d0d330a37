#include "util/model/figure.h"

#include <string.h>

const struct figure_names figures[FIGURE_END] = {
	[FIGURE_COUNT] = { "count", "count" },	     [FIGURE_TOTAL] = { "total", "total_ns" },
	[FIGURE_SELF] = { "self", "self_ns" },	     [FIGURE_AVG] = { "avg", "avg_ns" },
	[FIGURE_MIN] = { "min", "min_ns" },	     [FIGURE_P50] = { "p50", "p50_ns", 500 },
	[FIGURE_P90] = { "p90", "p90_ns", 900 },     [FIGURE_P99] = { "p99", "p99_ns", 990 },
	[FIGURE_P999] = { "p99.9", "p999_ns", 999 }, [FIGURE_MAX] = { "max", "max_ns" },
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
	if (series->counters.count)
		return figure == FIGURE_COUNT || (figure == FIGURE_TOTAL && series->total_ns);
	return figure < FIGURE_MIN || !series->count ||
	       histogram_next(&series->buckets, 0) < BUCKET_COUNT;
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
