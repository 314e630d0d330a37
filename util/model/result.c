#include "util/model/result.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

static const char *const group_keys[] = {
	[GROUP_NONE] = "",     [GROUP_PID] = "pid", [GROUP_TID] = "tid",
	[GROUP_COMM] = "comm", [GROUP_CPU] = "cpu", [GROUP_CGROUP] = "cgroup",
};

struct series *result_add_series(struct result *result, const char *name)
{
	autofree char *copy = strdup(name);
	struct series *series = copy ? vec_add(&result->series) : NULL;

	if (!series) {
		fail_nomem();
		return NULL;
	}
	series->name = take_ptr(copy);
	return series;
}

int skipped_add(skipped_list *list, const char *name, const char *reason)
{
	struct skipped *skipped = vec_add(list);

	if (!skipped)
		return -ENOMEM;
	skipped->name = strdup(name);
	skipped->reason = strdup(reason);
	return skipped->name && skipped->reason ? 0 : fail_nomem();
}

int skipped_add_all(skipped_list *list, const skipped_list *from)
{
	vec_for_each(skipped, from) {
		if (skipped_add(list, skipped->name, skipped->reason))
			return -ENOMEM;
	}
	return 0;
}

void skipped_clear(skipped_list *list)
{
	vec_for_each(skipped, list) {
		free(skipped->name);
		free(skipped->reason);
	}
	vec_free(list);
}

void result_set_engine(struct result *result, const char *engine)
{
	snprintf(result->engine, sizeof(result->engine), "%s", engine);
}

void slow_call_clear(struct slow_call *call)
{
	vec_for_each(frame, &call->stack)
		free(*frame);
	vec_free(&call->stack);
}

void series_clear(struct series *series)
{
	free(series->name);
	free(series->module);
	free(series->group.text);
	histogram_clear(&series->buckets);
	free(series->linear_rows);
	vec_for_each(call, &series->slowest)
		slow_call_clear(call);
	vec_free(&series->slowest);
	vec_for_each(counter, &series->counters)
		free(counter->name);
	vec_free(&series->counters);
	*series = (struct series){};
}

void result_clear(struct result *result)
{
	vec_for_each(series, &result->series)
		series_clear(series);
	vec_free(&result->series);
	skipped_clear(&result->skipped);
	vec_for_each(run, &result->runs)
		result_clear(run);
	vec_free(&result->runs);
	*result = (struct result){};
}

const char *group_key_name(enum group_key key)
{
	return group_keys[key];
}

enum group_key group_key_find(const char *name)
{
	for (size_t key = 0; key < ARRAY_SIZE(group_keys); key++) {
		if (strcasecmp(name, group_keys[key]) == 0)
			return key;
	}
	return GROUP_NONE;
}
