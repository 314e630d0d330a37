#include "util/model/field_types.h"

#include <string.h>

#include "util/base/error.h"

static void free_member(void *member)
{
	free(*(void **)member);
}

static int copy_text(void *into, const void *from)
{
	const char *text = *(char *const *)from;
	char **copy = into;

	if (!text)
		return 0;
	*copy = strdup(text);
	return *copy ? 0 : fail_nomem();
}

static void write_text(json_t **object, const struct field_value *value)
{
	json_put(object, value->key, json_text(*(char *const *)value->member));
}

static void read_text(struct json_reader *reader, const char *key, void *member)
{
	json_get_text(reader, key, member);
}

const struct field_type field_text = {
	.clear = free_member,
	.copy = copy_text,
	.write = write_text,
	.read = read_text,
};

static int copy_id(void *into, const void *from)
{
	*(uint32_t *)into = *(const uint32_t *)from;
	return 0;
}

static void write_id(json_t **object, const struct field_value *value)
{
	json_put(object, value->key, json_count(*(const uint32_t *)value->member));
}

static void read_id(struct json_reader *reader, const char *key, void *member)
{
	json_get_id(reader, key, member);
}

const struct field_type field_id = { .copy = copy_id, .write = write_id, .read = read_id };

static void clear_group(void *member)
{
	group_clear(member);
}

static int copy_group(void *into, const void *from)
{
	return group_copy(into, from);
}

/* The task's name stands beside the group, since it does not tell groups apart. */
static void write_group(json_t **object, const struct field_value *value)
{
	const struct group *group = value->member;

	if (group->count)
		json_put(object, value->key, group_to_json(group));
	if (group->task_name)
		json_put(object, "comm", json_text(group->task_name));
}

static void read_group(struct json_reader *reader, const char *key, void *member)
{
	struct group *group = member;

	if (json_has(reader, key))
		group_from_json(reader, key, group);
	if (group_has_task_id(group) && !group->overflow && json_has(reader, "comm"))
		json_get_text(reader, "comm", &group->task_name);
}

const struct field_type field_group = {
	.clear = clear_group,
	.copy = copy_group,
	.write = write_group,
	.read = read_group,
};

static void write_count(json_t **object, const struct field_value *value)
{
	json_put(object, value->key, json_count(*(const uint64_t *)value->member));
}

static void read_count(struct json_reader *reader, const char *key, void *member)
{
	json_get_count(reader, key, member);
}

static int merge_sum(const struct field_merge *merge)
{
	*(uint64_t *)merge->into += *(const uint64_t *)merge->from;
	return 0;
}

const struct field_type field_sum = {
	.merge = merge_sum,
	.write = write_count,
	.read = read_count,
};

static int merge_minimum(const struct field_merge *merge)
{
	uint64_t *into = merge->into, from = *(const uint64_t *)merge->from;

	if (merge->from_has_calls && (!merge->into_has_calls || from < *into))
		*into = from;
	return 0;
}

const struct field_type field_minimum = {
	.merge = merge_minimum,
	.write = write_count,
	.read = read_count,
};

static int merge_maximum(const struct field_merge *merge)
{
	uint64_t *into = merge->into, from = *(const uint64_t *)merge->from;

	if (from > *into)
		*into = from;
	return 0;
}

const struct field_type field_maximum = {
	.merge = merge_maximum,
	.write = write_count,
	.read = read_count,
};

const struct field_type field_derived = {};

static void clear_counters(void *member)
{
	series_counter_list *counters = member;

	vec_for_each(counter, counters)
		free(counter->name);
	vec_free(counters);
}

static void write_counters(json_t **object, const struct field_value *value)
{
	const series_counter_list *counters = value->member;
	guarded(json_decref) json_t *values = json_object(), *shares = json_object();
	bool multiplexed = false;

	vec_for_each(counter, counters) {
		json_put(&values, counter->name, json_count(counter->value));
		if (counter->counted_share < 1) {
			json_put(&shares, counter->name, json_real(counter->counted_share));
			multiplexed = true;
		}
	}
	if (counters->count)
		json_put(object, value->key, take_ptr(values));
	if (multiplexed)
		json_put(object, "counted_share", take_ptr(shares));
}

/* A result with counters has no intervals or runs to merge, and is not read back. */
const struct field_type field_counters = { .clear = clear_counters, .write = write_counters };

static void clear_histogram(void *member)
{
	histogram_clear(member);
}

static int merge_histogram(const struct field_merge *merge)
{
	histogram_for_each(bucket, merge->from) {
		if (histogram_add(merge->into, bucket, histogram_get(merge->from, bucket)))
			return -ENOMEM;
	}
	return 0;
}

static void write_histogram(json_t **object, const struct field_value *value)
{
	const struct histogram *histogram = value->member;
	json_t *buckets = json_array();

	histogram_for_each(bucket, histogram)
		json_push(&buckets, json_pack("[ooo]", json_count(bucket_low(bucket)),
					      json_count(bucket_low(bucket + 1)),
					      json_count(histogram_get(histogram, bucket))));
	json_put(object, value->key, buckets);
}

static int parse_bucket(const json_t *item, void *histogram)
{
	uint64_t low, high, count;

	if (json_array_size(item) != 3 || !json_to_count(json_array_get(item, 0), &low) ||
	    !json_to_count(json_array_get(item, 1), &high) ||
	    !json_to_count(json_array_get(item, 2), &count) || low >= high || high - 1 > INT64_MAX)
		return fail(EBADMSG, "not [low, high, count]");
	return histogram_add(histogram, bucket_of(low + (high - low) / 2), count);
}

static void read_histogram(struct json_reader *reader, const char *key, void *member)
{
	json_get_each(reader, key, parse_bucket, member);
}

const struct field_type field_histogram = {
	.clear = clear_histogram,
	.merge = merge_histogram,
	.write = write_histogram,
	.read = read_histogram,
};

static int merge_linear_rows(const struct field_merge *merge)
{
	const uint64_t *from = *(uint64_t *const *)merge->from;
	uint64_t **into = merge->into;

	if (!from || !merge->linear_rows)
		return 0;
	if (!*into)
		*into = calloc(merge->linear_rows, sizeof(**into));
	if (!*into)
		return fail_nomem();
	for (size_t row = 0; row < merge->linear_rows; row++)
		(*into)[row] += from[row];
	return 0;
}

static void write_linear_rows(json_t **object, const struct field_value *value)
{
	const uint64_t *counts = *(uint64_t *const *)value->member;
	json_t *rows;

	if (!value->result->linear.rows)
		return;
	rows = json_array();
	for (size_t row = 0; row < value->result->linear.rows; row++)
		json_push(&rows, json_count(counts ? counts[row] : 0));
	json_put(object, value->key, rows);
}

/* They are not read back, since only the text of a run shows them. */
const struct field_type field_linear_rows = {
	.clear = free_member,
	.merge = merge_linear_rows,
	.write = write_linear_rows,
};

static void clear_slow_calls(void *member)
{
	slow_call_list_clear(member);
}

static int merge_slow_calls(const struct field_merge *merge)
{
	return slow_call_list_merge(merge->into, merge->from);
}

static void write_slow_calls(json_t **object, const struct field_value *value)
{
	if (value->result->slowest_limit)
		json_put(object, value->key, slow_call_list_to_json(value->member));
}

static void read_slow_calls(struct json_reader *reader, const char *key, void *member)
{
	slow_call_list_from_json(reader, key, member);
}

const struct field_type field_slow_calls = {
	.clear = clear_slow_calls,
	.merge = merge_slow_calls,
	.write = write_slow_calls,
	.read = read_slow_calls,
};
