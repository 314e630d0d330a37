/* The one table of a series' fields. It drives clearing, merging, and JSON in both directions. */
#include <stddef.h>
#include <string.h>

#include "util/base/macros.h"
#include "util/model/field_types.h"
#include "util/model/figure.h"

struct field {
	const struct field_type *type;
	size_t offset; /* of the member in struct series */
	size_t size;
	const char *key; /* in JSON; NULL for a figure, which has its own */
	enum figure figure;
	/* JSON may lack it. It is left out when it is zero, or for a figure, when not measured. */
	bool optional;
};

#define MEMBER(name) offsetof(struct series, name), sizeof(((struct series *)0)->name)

/* In the order of their keys in JSON. */
static const struct field fields[] = {
	{ &field_text, MEMBER(name), "name" },
	{ &field_text, MEMBER(module), "module", .optional = true },
	{ &field_id, MEMBER(program_id), "id", .optional = true },
	{ &field_group, MEMBER(group), "group" },
	{ &field_sum, MEMBER(count), .figure = FIGURE_COUNT },
	{ &field_sum, MEMBER(missed), "missed" },
	{ &field_sum, MEMBER(unfinished), "unfinished" },
	{ &field_sum, MEMBER(filtered), "filtered", .optional = true },
	{ &field_sum, MEMBER(total_ns), .figure = FIGURE_TOTAL },
	{ &field_sum, MEMBER(self_ns), .figure = FIGURE_SELF, .optional = true },
	{ &field_derived, .figure = FIGURE_AVG },
	{ &field_minimum, MEMBER(min_ns), .figure = FIGURE_MIN, .optional = true },
	{ &field_derived, .figure = FIGURE_P50 },
	{ &field_derived, .figure = FIGURE_P90 },
	{ &field_derived, .figure = FIGURE_P99 },
	{ &field_derived, .figure = FIGURE_P999 },
	{ &field_maximum, MEMBER(max_ns), .figure = FIGURE_MAX, .optional = true },
	{ &field_sum, MEMBER(recursive_ns), "recursive_ns", .optional = true },
	{ &field_counters, MEMBER(counters), "counters" },
	{ &field_histogram, MEMBER(buckets), "buckets" },
	{ &field_linear_rows, MEMBER(linear_rows), "linear_rows" },
	{ &field_slow_calls, MEMBER(slowest), "slowest" },
	{ &field_why, MEMBER(why), "why" },
};

#define for_each_field(field) \
	for (const struct field *field = fields; (field) < fields + ARRAY_SIZE(fields); (field)++)

static const char *key_of(const struct field *field)
{
	return field->key ?: figures[field->figure].key;
}

static void *member_of(const struct field *field, struct series *series)
{
	return (char *)series + field->offset;
}

static struct field_value value_of(const struct field *field, const struct series *series,
				   const struct result *result)
{
	return (struct field_value){ key_of(field), (const char *)series + field->offset, result };
}

void series_clear(struct series *series)
{
	for_each_field(field) {
		if (field->type->clear)
			field->type->clear(member_of(field, series));
	}
	*series = (struct series){};
}

int series_copy_identity(struct series *into, const struct series *from)
{
	for_each_field(field) {
		struct field_value value = value_of(field, from, NULL);

		if (field->type->copy && field->type->copy(member_of(field, into), value.member))
			return -ENOMEM;
	}
	return 0;
}

int series_merge(struct series *into, const struct series *from, const struct result *result)
{
	struct field_merge merge = { .into_has_calls = into->count > 0,
				     .from_has_calls = from->count > 0,
				     .linear_rows = result->linear.rows };

	for_each_field(field) {
		merge.into = member_of(field, into);
		merge.from = value_of(field, from, result).member;
		if (field->type->merge && field->type->merge(&merge))
			return -ENOMEM;
	}
	return 0;
}

static bool is_zero(const void *member, size_t size)
{
	static const struct series empty;

	return memcmp(member, &empty, size) == 0;
}

static void write_figure(json_t **object, enum figure figure, const struct series *series,
			 const struct result *result)
{
	if (figure_applies(figure, result) && figure_known(figure, series))
		json_put(object, figures[figure].key, json_count(figure_of(figure, series)));
}

json_t *series_to_json(const struct series *series, const struct result *result)
{
	json_t *object = json_object();

	for_each_field(field) {
		struct field_value value = value_of(field, series, result);

		if (!field->key)
			write_figure(&object, field->figure, series, result);
		else if (!field->optional || !is_zero(value.member, field->size))
			field->type->write(&object, &value);
	}
	return object;
}

int series_from_json(const json_t *object, struct series *series)
{
	struct json_reader reader = { object };

	for_each_field(field) {
		if (field->optional && !json_has(&reader, key_of(field)))
			continue;
		if (field->type->read)
			field->type->read(&reader, key_of(field), member_of(field, series));
	}
	return reader.err;
}
