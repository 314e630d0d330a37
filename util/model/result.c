#include "util/model/result.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

const char *result_command(enum result_kind kind)
{
	static const char *const commands[] = {
		[RESULT_NONE] = "",	      [RESULT_LATENCY] = "latency",
		[RESULT_PROFILE] = "profile", [RESULT_PROG_PROFILE] = "profile",
		[RESULT_TRACE] = "trace",     [RESULT_REPORT] = "report",
		[RESULT_DIFF] = "diff",	      [RESULT_CHECK] = "check",
	};

	return commands[kind];
}

struct series *result_add_series(struct result *result, const char *name)
{
	autofree char *copy = strdup(name);
	struct series *series;

	if (!copy) {
		fail_nomem();
		return NULL;
	}
	series = vec_add(&result->series);
	if (series)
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

void result_clear(struct result *result)
{
	vec_for_each(series, &result->series)
		series_clear(series);
	vec_free(&result->series);
	calltree_clear(&result->stacks);
	skipped_clear(&result->skipped);
	pair_ends_clear(&result->pairs);
	slow_call_list_clear(&result->already_inside);
	vec_for_each(run, &result->runs)
		result_clear(run);
	vec_free(&result->runs);
	*result = (struct result){};
}
