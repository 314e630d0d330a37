/* The ratios of "profile --prog". */
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>

#include "util/model/metric.h"
#include "util/stats/stats.h"

static double quotient(const struct series_counter *counter, uint64_t divisor)
{
	if (!divisor || counter->counted_share <= 0)
		return NAN;
	return (double)counter->value / (double)divisor;
}

struct ratios ratios_of(const struct series *series, const struct series_counter *counter,
			uint64_t elapsed_ns)
{
	const struct metric *metric = metric_named(counter->name);
	struct ratios ratios = { .cpu_share = NAN, .relative = NAN };
	uint64_t runs = series->count;

	/* A run that was switched out counts as missed, but its switches are in this counter. */
	if (metric == metric_counting(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES))
		runs += series->missed;
	ratios.per_run = quotient(counter, runs);
	ratios.is_time = metric && metric->is_time;
	if (ratios.is_time)
		ratios.cpu_share = quotient(counter, elapsed_ns);
	vec_for_each(other, &series->counters) {
		if (!metric || !metric->ratio.per || strcmp(other->name, metric->ratio.per) != 0)
			continue;
		ratios.relative = quotient(counter, other->value) * metric->ratio.times;
		ratios.relative_label = metric->ratio.label;
	}
	return ratios;
}
