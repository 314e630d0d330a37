/* Sums over the series of a result, and over the intervals of a run. */
#include "util/base/scope.h"
#include "util/stats/stats.h"

/* A merge appends new series, so those that were ever reported under their own name keep it. */
int totals_add(struct result *totals, const struct result *interval)
{
	scoped(result_clear) struct result excess = {};

	if (result_merge(totals, interval))
		return -ENOMEM;
	if (totals->series.count <= TOTALS_SERIES_MAX)
		return 0;
	while (totals->series.count > TOTALS_SERIES_MAX) {
		struct series *last = &totals->series.items[totals->series.count - 1];

		if (group_make_overflow(&last->group) || vec_push(&excess.series, *last))
			return -ENOMEM;
		totals->series.count--;
	}
	result_set_engine(&excess, totals->engine);
	return result_merge(totals, &excess);
}

struct untimed_calls untimed_calls_of(const struct result *result)
{
	struct untimed_calls calls = {};
	uint64_t most = 0;

	vec_for_each(series, &result->series) {
		calls.missed += series->missed;
		calls.unfinished += series->unfinished;
		if (series->unfinished > most) {
			most = series->unfinished;
			calls.most_unfinished = series;
		}
	}
	return calls;
}

static int count_series(struct function_counts *counts, const struct series *series)
{
	uintptr_t name = (uintptr_t)intern(&counts->names, series->name);
	struct function_count *count;

	if (!name)
		return -ENOMEM;
	count = map_get_or_add(&counts->by_name, name, sizeof(*count));
	if (!count)
		return -ENOMEM;
	count->timed += series->count;
	count->filtered += series->filtered;
	count->unfinished += series->unfinished;
	return 0;
}

int function_counts_add(struct function_counts *counts, const struct result *result)
{
	vec_for_each(series, &result->series) {
		if (count_series(counts, series))
			return -ENOMEM;
	}
	return 0;
}

struct function_count *function_counts_find(struct function_counts *counts, const char *name)
{
	return map_get(&counts->by_name, (uintptr_t)intern(&counts->names, name));
}

void function_counts_clear(struct function_counts *counts)
{
	map_clear(&counts->by_name, free);
	intern_pool_clear(&counts->names);
}
