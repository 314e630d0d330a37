#include "util/perf/counters/counter.h"

void counters_truncate(counter_list *list, size_t count)
{
	while (list->count > count)
		free(list->items[--list->count].name);
}

void counters_clear(counter_list *list)
{
	counters_truncate(list, 0);
	vec_free(list);
}

bool counter_is(const struct counter *counter, uint32_t type, uint64_t config)
{
	return counter->attr.type == type && counter->attr.config == config;
}

bool counter_is_hardware(const struct counter *counter)
{
	return counter->attr.type == PERF_TYPE_HARDWARE ||
	       counter->attr.type == PERF_TYPE_HW_CACHE || counter->attr.type == PERF_TYPE_RAW;
}
