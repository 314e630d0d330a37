#include "util/model/result_json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/model/figure.h"

/* The stated percentile and the one from the buckets may each be 1% off. */
#define PERCENTILE_TOLERANCE 0.02

json_t *json_head(enum result_kind kind)
{
	return json_pack("{si ss}", "ptool", JSON_FORMAT_VERSION, "command", result_command(kind));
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
	json_t *object = json_head(result->kind);

	json_put(&object, "engine", json_text(result->engine));
	json_put(&object, "kernel", json_text(result->kernel));
	if (result->interval) {
		json_put(&object, "interval", json_count(result->interval));
		json_put(&object, "start_ns", json_count(result->start_ns));
	}
	if (result->time_ns)
		json_put(&object, "time_ns", json_count(result->time_ns));
	json_put(&object, "elapsed_ns", json_count(result->elapsed_ns));
	json_put(&object, "lost_events", json_count(result->lost_events));
	if (*result->cut_short.text)
		json_put(&object, "cut_short", json_text(result->cut_short.text));
	if (result->tracer_cost_ns)
		json_put(&object, "tracer_cost_ns", json_count(result->tracer_cost_ns));
	if (result->slower_ns)
		json_put(&object, "slower_ns", json_count(result->slower_ns));
	if (result->slower_ns)
		json_put(&object, "thinned", json_count(result->thinned));
	if (result->why)
		json_put(&object, "why", json_true());
	if (linear->rows)
		json_put(&object, "linear",
			 json_pack("{so so so}", "min_ns", json_count(linear->min_ns), "max_ns",
				   json_count(linear->max_ns), "range_ns",
				   json_count(linear->range_ns)));
	if (result->skipped.count)
		json_put(&object, "skipped", make_skipped(result));
	if (result->pairs.count)
		json_put(&object, "pairs", pair_ends_to_json(&result->pairs));
	if (result->already_inside.count)
		json_put(&object, "already_inside",
			 slow_call_list_to_json(&result->already_inside));
	return object;
}

/* A series at a time: as jansson values, buckets take thirty times the memory of the result. */
static int write_object(FILE *out, const struct result *result)
{
	int err;

	fputc('{', out);
	err = json_write(out, json_description(result), JSON_EMBED);
	fputs(",\"series\":[", out);
	for (size_t i = 0; !err && i < result->series.count; i++) {
		fputs(i ? "," : "", out);
		err = json_write(out, series_to_json(&result->series.items[i], result), 0);
	}
	for (size_t i = 0; !err && i < result->runs.count; i++) {
		fputs(i ? "," : "],\"runs\":[", out);
		err = write_object(out, &result->runs.items[i]);
	}
	fputs("]}", out);
	return err;
}

int json_write_result(FILE *out, const struct result *result)
{
	int err = write_object(out, result);

	fputc('\n', out);
	return err;
}

static int check_percentiles(const json_t *object, const struct series *series)
{
	for (enum figure figure = FIGURE_P50; figure <= FIGURE_P999; figure++) {
		uint64_t stated = 0, derived = figure_of(figure, series);
		struct json_reader reader = { object };

		json_get_count(&reader, figures[figure].key, &stated);
		if (reader.err)
			return reader.err;
		if (fabs((double)stated - derived) > 1 + PERCENTILE_TOLERANCE * derived)
			return fail(EBADMSG, "\"%s\" is %" PRIu64 ", but its buckets give %" PRIu64,
				    figures[figure].key, stated, derived);
	}
	return 0;
}

/* A series may have no distribution at all. One that has must have all of it, in agreement. */
static int check_distribution(const json_t *object, const struct series *series)
{
	struct json_reader reader = { object };
	unsigned __int128 in_buckets = 0;
	uint64_t min_ns = 0, max_ns = 0;

	if (!figure_known(FIGURE_MIN, series) && !json_has(&reader, figures[FIGURE_MIN].key))
		return 0;
	json_get_count(&reader, figures[FIGURE_MIN].key, &min_ns);
	json_get_count(&reader, figures[FIGURE_MAX].key, &max_ns);
	if (reader.err)
		return reader.err;
	histogram_for_each(bucket, &series->buckets)
		in_buckets += histogram_get(&series->buckets, bucket);
	if (in_buckets != series->count)
		return fail(EBADMSG,
			    "\"count\" is %" PRIu64 ", but its buckets hold %" PRIu64 " calls",
			    series->count, (uint64_t)in_buckets);
	if (!series->count)
		return 0;
	if (min_ns > max_ns)
		return fail(EBADMSG, "\"min_ns\" is above \"max_ns\"");
	return check_percentiles(object, series);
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
	err = series_from_json(item, series);
	if (err)
		return err;
	if (series->slowest.count > result->slowest_limit)
		result->slowest_limit = series->slowest.count;
	return check_distribution(item, series);
}

static int parse_skipped(const json_t *item, void *into)
{
	struct skipped *skipped = vec_add(&((struct result *)into)->skipped);
	struct json_reader reader = { item };

	if (!skipped)
		return -ENOMEM;
	json_get_text(&reader, "name", &skipped->name);
	json_get_text(&reader, "reason", &skipped->reason);
	return reader.err;
}

static int parse_run(const json_t *item, void *into)
{
	struct result *run = vec_add(&((struct result *)into)->runs);

	if (!run)
		return -ENOMEM;
	if (json_object_get(item, "runs"))
		return fail(EBADMSG, "a run has runs of its own");
	return json_parse_result(item, run);
}

static int check_version(const json_t *value)
{
	const json_t *stated = json_object_get(value, "ptool");
	uint64_t version;

	if (!stated)
		return fail(EINVAL, "not a ptool result, since it has no \"ptool\" version; "
				    "save one with 'ptool latency -o FILE.json'");
	if (!json_to_count(stated, &version) || !version)
		return fail(EBADMSG, "\"ptool\" is not the number of a format version");
	if (version > JSON_FORMAT_VERSION)
		return fail(ENOTSUP,
			    "format version %" PRIu64
			    " is newer than this ptool's %d; upgrade ptool",
			    version, JSON_FORMAT_VERSION);
	return 0;
}

static void read_kind(struct json_reader *reader, enum result_kind *kind)
{
	char command[16];

	json_get_word(reader, "command", command, sizeof(command));
	if (reader->err)
		return;
	if (strcmp(command, result_command(RESULT_LATENCY)) == 0)
		*kind = RESULT_LATENCY;
	else if (strcmp(command, result_command(RESULT_PROFILE)) == 0)
		*kind = RESULT_PROFILE;
	else
		reader->err =
			fail(ENOTSUP, "a result of '%s'; expected one of 'latency' or 'profile'",
			     command);
}

static void read_optional_count(struct json_reader *reader, const char *key, uint64_t *count)
{
	if (json_has(reader, key))
		json_get_count(reader, key, count);
}

int json_parse_result(const json_t *value, struct result *result)
{
	struct json_reader reader = { value, check_version(value) };

	read_kind(&reader, &result->kind);
	json_get_word(&reader, "engine", result->engine, sizeof(result->engine));
	json_get_word(&reader, "kernel", result->kernel, sizeof(result->kernel));
	json_get_count(&reader, "elapsed_ns", &result->elapsed_ns);
	json_get_count(&reader, "lost_events", &result->lost_events);
	if (json_has(&reader, "cut_short"))
		json_get_word(&reader, "cut_short", result->cut_short.text,
			      sizeof(result->cut_short.text));
	read_optional_count(&reader, "interval", &result->interval);
	read_optional_count(&reader, "start_ns", &result->start_ns);
	read_optional_count(&reader, "time_ns", &result->time_ns);
	read_optional_count(&reader, "tracer_cost_ns", &result->tracer_cost_ns);
	read_optional_count(&reader, "slower_ns", &result->slower_ns);
	read_optional_count(&reader, "thinned", &result->thinned);
	slow_call_list_from_json(&reader, "already_inside", &result->already_inside);
	result->why = json_is_true(json_object_get(value, "why"));
	if (!json_has(&reader, "series"))
		json_refuse(&reader, "series", "an array");
	json_get_each(&reader, "series", parse_series, result);
	json_get_each(&reader, "skipped", parse_skipped, result);
	pair_ends_from_json(&reader, "pairs", &result->pairs);
	json_get_each(&reader, "runs", parse_run, result);
	return reader.err;
}
