#include "util/render/json.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/render/label.h"
#include "util/stats/figure.h"

/* Reals keep the digits that a double is sure of, so that 0.1 stays 0.1. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

json_t *json_text(const char *text)
{
	autofree char *copy = strdup(text);

	return copy ? json_string(text_make_utf8(copy)) : NULL;
}

json_t *json_count(uint64_t value)
{
	return value > INT64_MAX ? json_real(value) : json_integer(value);
}

void json_put(json_t **object, const char *key, json_t *value)
{
	autofree char *copy = strdup(key);

	if (json_object_set_new(*object, copy ? text_make_utf8(copy) : NULL, value))
		json_decref(take_ptr(*object));
}

void json_push(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value))
		json_decref(take_ptr(*array));
}

json_t *json_head(const char *command)
{
	return json_pack("{si so}", "ptool", JSON_FORMAT_VERSION, "command", json_text(command));
}

static int dump(FILE *out, json_t *value, size_t flags)
{
	guarded(json_decref) json_t *owned = value;

	if (!owned || (json_dumpf(owned, out, DUMP_FLAGS | flags) && !ferror(out)))
		return fail_nomem();
	return 0;
}

int json_write_line(FILE *out, json_t *value)
{
	int err = dump(out, value, 0);

	fputc('\n', out);
	return err;
}

json_t *json_group(const struct group *group)
{
	const char *key = group_key_name(group->key);

	if (group->overflow)
		return json_pack("{ss sb}", key, LABEL_OVERFLOW, "overflow", true);
	return json_pack("{so}", key,
			 group_is_named(group) ? json_text(group->text ?: "")
					       : json_count(group->id));
}

static json_t *make_buckets(const struct histogram *histogram)
{
	json_t *buckets = json_array();

	histogram_for_each(bucket, histogram)
		json_push(&buckets, json_pack("[ooo]", json_count(bucket_low(bucket)),
					      json_count(bucket_low(bucket + 1)),
					      json_count(histogram_get(histogram, bucket))));
	return buckets;
}

static json_t *make_linear_rows(const struct linear_scale *linear, const uint64_t *counts)
{
	json_t *rows = json_array();

	for (size_t row = 0; row < linear->rows; row++)
		json_push(&rows, json_count(counts ? counts[row] : 0));
	return rows;
}

static json_t *make_slowest(const struct series *series)
{
	json_t *calls = json_array();

	vec_for_each(call, &series->slowest) {
		json_t *object = json_object(), *stack = json_array();

		vec_for_each(frame, &call->stack)
			json_push(&stack, json_text(*frame));
		json_put(&object, "duration_ns", json_count(call->duration_ns));
		json_put(&object, "time_ns", json_count(call->time_ns));
		json_put(&object, "pid", json_count(call->pid));
		json_put(&object, "tid", json_count(call->tid));
		json_put(&object, "comm", json_text(call->comm));
		json_put(&object, "cpu", json_count(call->cpu));
		json_put(&object, "stack", stack);
		json_push(&calls, object);
	}
	return calls;
}

static void put_counters(json_t **object, const struct series *series)
{
	json_t *values = json_object(), *shares = json_object();

	vec_for_each(counter, &series->counters) {
		json_put(&values, counter->name, json_count(counter->value));
		if (counter->counted_share < 1)
			json_put(&shares, counter->name, json_real(counter->counted_share));
	}
	json_put(object, "counters", values);
	if (shares && !json_object_size(shares))
		json_decref(shares);
	else
		json_put(object, "counted_share", shares);
}

static void put_identity(json_t **object, const struct series *series)
{
	const struct group *group = &series->group;

	json_put(object, "name", json_text(series->name));
	if (series->module)
		json_put(object, "module", json_text(series->module));
	if (series->program_id)
		json_put(object, "id", json_count(series->program_id));
	if (group->key)
		json_put(object, "group", json_group(group));
	if (group->text && !group_is_named(group))
		json_put(object, "comm", json_text(group->text));
}

json_t *json_series(const struct result *result, const struct series *series)
{
	json_t *object = json_object();

	put_identity(&object, series);
	json_put(&object, "count", json_count(series->count));
	json_put(&object, "missed", json_count(series->missed));
	json_put(&object, "unfinished", json_count(series->unfinished));
	for (enum figure figure = FIGURE_TOTAL; figure < FIGURE_END; figure++) {
		if (figure_applies(figure, result) && figure_known(figure, series))
			json_put(&object, figures[figure].key,
				 json_count(figure_of(figure, series)));
	}
	if (series->recursive_ns)
		json_put(&object, "recursive_ns", json_count(series->recursive_ns));
	if (series->counters.count)
		put_counters(&object, series);
	json_put(&object, "buckets", make_buckets(&series->buckets));
	if (result->linear.rows)
		json_put(&object, "linear_rows",
			 make_linear_rows(&result->linear, series->linear_rows));
	if (result->slowest_limit)
		json_put(&object, "slowest", make_slowest(series));
	return object;
}

static json_t *make_skipped(const struct result *result)
{
	json_t *list = json_array();

	vec_for_each(skipped, &result->skipped)
		json_push(&list, json_pack("{so so}", "name", json_text(skipped->name), "reason",
					   json_text(skipped->reason)));
	return list;
}

json_t *json_description(const struct result *result)
{
	const struct linear_scale *linear = &result->linear;
	json_t *object = json_head(result->command);

	json_put(&object, "engine", json_text(result->engine));
	json_put(&object, "kernel", json_text(result->kernel));
	if (result->interval) {
		json_put(&object, "interval", json_count(result->interval));
		json_put(&object, "start_ns", json_count(result->start_ns));
	}
	json_put(&object, "elapsed_ns", json_count(result->elapsed_ns));
	json_put(&object, "lost_events", json_count(result->lost_events));
	if (result->tracer_cost_ns)
		json_put(&object, "tracer_cost_ns", json_count(result->tracer_cost_ns));
	if (linear->rows)
		json_put(&object, "linear",
			 json_pack("{so so so}", "min_ns", json_count(linear->min_ns), "max_ns",
				   json_count(linear->max_ns), "range_ns",
				   json_count(linear->range_ns)));
	if (result->skipped.count)
		json_put(&object, "skipped", make_skipped(result));
	return object;
}

/* A series at a time: as jansson values, buckets take thirty times the memory of the result. */
static int dump_result(FILE *out, const struct result *result)
{
	int err;

	fputc('{', out);
	err = dump(out, json_description(result), JSON_EMBED);
	fputs(",\"series\":[", out);
	for (size_t i = 0; !err && i < result->series.count; i++) {
		fputs(i ? "," : "", out);
		err = dump(out, json_series(result, &result->series.items[i]), 0);
	}
	for (size_t i = 0; !err && i < result->runs.count; i++) {
		fputs(i ? "," : "],\"runs\":[", out);
		err = dump_result(out, &result->runs.items[i]);
	}
	fputs("]}", out);
	return err;
}

int json_write_result(FILE *out, const struct result *result)
{
	int err = dump_result(out, result);

	fputc('\n', out);
	return err;
}
