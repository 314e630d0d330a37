#include "util/render/json_parse.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/stats/figure.h"

/* The stated percentile and the one from the buckets may each be 1% off. */
#define PERCENTILE_TOLERANCE 0.02

#define damaged(...) fail(EBADMSG, __VA_ARGS__)

/* Tools that hold numbers as doubles write large ones back as 1e+17. */
static bool as_count(const json_t *value, uint64_t *count)
{
	double real = json_real_value(value);

	if (json_is_integer(value) && json_integer_value(value) >= 0)
		*count = json_integer_value(value);
	else if (json_is_real(value) && real >= 0 && real < 0x1p64 && real == floor(real))
		*count = real;
	else
		return false;
	return true;
}

static int wrong(const json_t *object, const char *key, const char *expected)
{
	if (!json_object_get(object, key))
		return damaged("\"%s\" is missing", key);
	return damaged("\"%s\" is not %s", key, expected);
}

static int get_count(const json_t *object, const char *key, uint64_t *count)
{
	if (!as_count(json_object_get(object, key), count))
		return wrong(object, key, "a whole number from 0 up");
	return 0;
}

static int get_optional_count(const json_t *object, const char *key, uint64_t *count)
{
	return json_object_get(object, key) ? get_count(object, key, count) : 0;
}

static int get_id(const json_t *object, const char *key, uint32_t *id)
{
	uint64_t wide;

	if (!as_count(json_object_get(object, key), &wide) || wide > UINT32_MAX)
		return wrong(object, key, "a 32-bit number");
	*id = wide;
	return 0;
}

static int get_word(const json_t *object, const char *key, char *word, size_t size)
{
	const char *text = json_string_value(json_object_get(object, key));

	if (!text)
		return wrong(object, key, "a string");
	snprintf(word, size, "%s", text);
	return 0;
}

static int get_text(const json_t *object, const char *key, char **copy)
{
	const char *text = json_string_value(json_object_get(object, key));

	if (!text)
		return wrong(object, key, "a string");
	*copy = strdup(text);
	return *copy ? 0 : fail_nomem();
}

static int get_optional_text(const json_t *object, const char *key, char **copy)
{
	return json_object_get(object, key) ? get_text(object, key, copy) : 0;
}

/* Passes each item of an array to parse. The array may be absent. */
static int get_each(const json_t *object, const char *key,
		    int (*parse)(const json_t *item, void *into), void *into)
{
	const json_t *array = json_object_get(object, key);

	if (array && !json_is_array(array))
		return wrong(object, key, "an array");
	for (size_t i = 0; i < json_array_size(array); i++) {
		int err = parse(json_array_get(array, i), into);

		if (err)
			return fail_context(err, "%s[%zu]", key, i);
	}
	return 0;
}

static int parse_bucket(const json_t *item, void *histogram)
{
	uint64_t low, high, count;

	if (json_array_size(item) != 3 || !as_count(json_array_get(item, 0), &low) ||
	    !as_count(json_array_get(item, 1), &high) ||
	    !as_count(json_array_get(item, 2), &count) || low >= high || high - 1 > INT64_MAX)
		return damaged("not [low, high, count]");
	return histogram_add(histogram, bucket_of(low + (high - low) / 2), count);
}

static int parse_frame(const json_t *item, void *into)
{
	struct slow_call *call = into;
	char **name;

	if (!json_is_string(item))
		return damaged("not a string");
	name = vec_add(&call->stack);
	if (name)
		*name = strdup(json_string_value(item));
	return name && *name ? 0 : fail_nomem();
}

static int parse_slow_call(const json_t *item, void *into)
{
	struct slow_call *call = vec_add(&((struct series *)into)->slowest);

	if (!call)
		return -ENOMEM;
	/* clang-format off */
	return get_count(item, "duration_ns", &call->duration_ns) ?:
	       get_count(item, "time_ns", &call->time_ns) ?:
	       get_id(item, "pid", &call->pid) ?:
	       get_id(item, "tid", &call->tid) ?:
	       get_id(item, "cpu", &call->cpu) ?:
	       get_word(item, "comm", call->comm, sizeof(call->comm)) ?:
	       get_each(item, "stack", parse_frame, call);
	/* clang-format on */
}

static int parse_group(const json_t *series, struct group *group)
{
	const json_t *object = json_object_get(series, "group");
	const char *name;

	if (!object)
		return 0;
	group->key = GROUP_PID;
	while (!json_object_get(object, name = group_key_name(group->key))) {
		if (group->key++ == GROUP_CGROUP)
			return wrong(series, "group", "a pid, tid, comm, cpu or cgroup");
	}
	group->overflow = json_is_true(json_object_get(object, "overflow"));
	if (group->overflow)
		return 0;
	if (group_is_named(group))
		return get_text(object, name, &group->text);
	return get_count(object, name, &group->id)
		       ?: get_optional_text(series, "comm", &group->text);
}

static int parse_distribution(const json_t *item, struct series *series)
{
	unsigned __int128 in_buckets = 0;
	int err = get_each(item, "buckets", parse_bucket, &series->buckets);

	if (err || (!figure_known(FIGURE_MIN, series) && !json_object_get(item, "min_ns")))
		return err;
	err = get_count(item, "min_ns", &series->min_ns)
		      ?: get_count(item, "max_ns", &series->max_ns);
	if (err)
		return err;
	histogram_for_each(bucket, &series->buckets)
		in_buckets += histogram_get(&series->buckets, bucket);
	if (in_buckets != series->count)
		return damaged("\"count\" is %" PRIu64 ", but its buckets hold %" PRIu64 " calls",
			       series->count, (uint64_t)in_buckets);
	if (series->count && series->min_ns > series->max_ns)
		return damaged("\"min_ns\" is above \"max_ns\"");
	for (enum figure figure = FIGURE_P50; series->count && figure <= FIGURE_P999; figure++) {
		uint64_t stated, derived = figure_of(figure, series);

		err = get_count(item, figures[figure].key, &stated);
		if (err)
			return err;
		if (fabs((double)stated - derived) > 1 + PERCENTILE_TOLERANCE * derived)
			return damaged("\"%s\" is %" PRIu64 ", but its buckets give %" PRIu64,
				       figures[figure].key, stated, derived);
	}
	return 0;
}

static int parse_series(const json_t *item, void *into)
{
	struct result *result = into;
	struct series *series = vec_add(&result->series);
	int err;

	if (!series)
		return -ENOMEM;
	if (json_object_get(item, "counters"))
		return fail(ENOTSUP, "it holds counters, not durations; use 'latency --prog'");
	/* clang-format off */
	err = get_text(item, "name", &series->name) ?:
	      get_optional_text(item, "module", &series->module) ?:
	      (json_object_get(item, "id") ? get_id(item, "id", &series->program_id) : 0) ?:
	      parse_group(item, &series->group) ?:
	      get_count(item, "count", &series->count) ?:
	      get_count(item, "missed", &series->missed) ?:
	      get_count(item, "unfinished", &series->unfinished) ?:
	      get_count(item, "total_ns", &series->total_ns) ?:
	      get_optional_count(item, "self_ns", &series->self_ns) ?:
	      get_optional_count(item, "recursive_ns", &series->recursive_ns) ?:
	      get_each(item, "slowest", parse_slow_call, series);
	/* clang-format on */
	if (series->slowest.count > result->slowest_limit)
		result->slowest_limit = series->slowest.count;
	return err ?: parse_distribution(item, series);
}

static int parse_skipped(const json_t *item, void *into)
{
	struct skipped *skipped = vec_add(&((struct result *)into)->skipped);

	if (!skipped)
		return -ENOMEM;
	return get_text(item, "name", &skipped->name) ?: get_text(item, "reason", &skipped->reason);
}

static int parse_run(const json_t *item, void *into)
{
	struct result *run = vec_add(&((struct result *)into)->runs);

	if (json_object_get(item, "runs"))
		return damaged("a run has runs of its own");
	return run ? json_parse_result(item, run) : -ENOMEM;
}

static int parse_head(const json_t *value, struct result *result)
{
	uint64_t version;
	int err;

	if (!as_count(json_object_get(value, "ptool"), &version) || !version)
		return fail(EINVAL, "not a ptool result, since it has no \"ptool\" version; "
				    "save one with 'ptool latency -o FILE.json'");
	if (version > JSON_FORMAT_VERSION)
		return fail(ENOTSUP,
			    "format version %" PRIu64
			    " is newer than this ptool's %d; upgrade ptool",
			    version, JSON_FORMAT_VERSION);
	err = get_word(value, "command", result->command, sizeof(result->command));
	if (!err && strcmp(result->command, "latency") != 0 &&
	    strcmp(result->command, "profile") != 0)
		return fail(ENOTSUP, "a result of '%s'; expected one of 'latency' or 'profile'",
			    result->command);
	return err;
}

int json_parse_result(const json_t *value, struct result *result)
{
	/* clang-format off */
	return parse_head(value, result) ?:
	       get_word(value, "engine", result->engine, sizeof(result->engine)) ?:
	       get_word(value, "kernel", result->kernel, sizeof(result->kernel)) ?:
	       get_count(value, "elapsed_ns", &result->elapsed_ns) ?:
	       get_count(value, "lost_events", &result->lost_events) ?:
	       get_optional_count(value, "interval", &result->interval) ?:
	       get_optional_count(value, "start_ns", &result->start_ns) ?:
	       get_optional_count(value, "tracer_cost_ns", &result->tracer_cost_ns) ?:
	       (json_object_get(value, "series") ? 0 : wrong(value, "series", "an array")) ?:
	       get_each(value, "series", parse_series, result) ?:
	       get_each(value, "skipped", parse_skipped, result) ?:
	       get_each(value, "runs", parse_run, result);
	/* clang-format on */
}
