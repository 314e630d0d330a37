#include "util/perf/counters/prog_metrics.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/model/metric.h"
#include "util/model/shared.h"

static int make_metric(struct counter *counter)
{
	struct perf_event_attr *attr = &counter->attr;
	const struct metric *known = metric_counting(attr->type, attr->config);

	if (counter->uncore)
		return fail(EINVAL,
			    "%s counts for a whole package, not for one program; use ptool record",
			    counter->name);
	if (attr->exclude_kernel)
		return fail(EINVAL,
			    "BPF programs run in kernel mode, which %s leaves out; drop the u",
			    counter->name);
	if (counter_is_hardware(counter) && !counter->mode_given)
		attr->exclude_user = attr->exclude_hv = 1;
	attr->sample_period = attr->freq = attr->precise_ip = 0;
	attr->read_format = COUNTER_READ_FORMAT;
	if (known) {
		free(counter->name);
		counter->name = strdup(known->name);
	}
	if (!counter->name)
		return fail_nomem();
	return 0;
}

static bool has_metric(const counter_list *list, const char *name)
{
	vec_for_each(metric, list) {
		if (strcmp(metric->name, name) == 0)
			return true;
	}
	return false;
}

int prog_metrics_parse(const char *pmu_root, const char *text, counter_list *list)
{
	scoped(counters_clear) counter_list parsed = {};
	size_t leader = 0;
	int err = counters_parse(pmu_root, text, &parsed);

	for (size_t i = 0; !err && i < parsed.count; i++) {
		struct counter *counter = &parsed.items[i];

		if (counter->leader == i)
			leader = list->count;
		err = make_metric(counter);
		if (err || has_metric(list, counter->name))
			continue;
		if (list->count == PROG_METRICS_MAX)
			return fail(
				E2BIG,
				"at most %d metrics at once, because more share hardware counters and blur each other; measure %s in another run",
				PROG_METRICS_MAX, counter->name);
		counter->leader = leader;
		err = vec_push(list, *counter);
		if (!err)
			counter->name = NULL;
	}
	return err;
}

int prog_metrics_check(const counter_list *list)
{
	vec_for_each(metric, list)
		log_verbose("metric %s: type %u, config %#llx, exclude_user %d, exclude_hv %d",
			    metric->name, metric->attr.type, metric->attr.config,
			    metric->attr.exclude_user, metric->attr.exclude_hv);
	vec_for_each(metric, list) {
		if (counter_is_hardware(metric) && !counters_have_pmu())
			return fail(
				ENODEV,
				"cannot count %s: this machine has no PMU, like most virtual ones; use -e cpu-clock",
				metric->name);
	}
	return 0;
}

bool prog_metric_is_clock(const struct counter *metric)
{
	return counter_is(metric, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

bool prog_metric_is_switches(const struct counter *metric)
{
	return counter_is(metric, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

uint32_t prog_metrics_event_mask(const counter_list *list)
{
	uint32_t mask = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (!prog_metric_is_clock(&list->items[i]) &&
		    !prog_metric_is_switches(&list->items[i]))
			mask |= 1U << i;
	}
	return mask;
}
