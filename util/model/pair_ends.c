#include "util/model/pair_ends.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/model/json.h"

static struct pair_ends *find_or_add(pair_ends_list *list, const char *name)
{
	autofree char *copy = NULL;
	struct pair_ends *added;

	vec_for_each(known, list) {
		if (strcmp(known->name, name) == 0)
			return known;
	}
	copy = strdup(name);
	added = copy ? vec_add(list) : NULL;
	if (added)
		added->name = take_ptr(copy);
	return added;
}

int pair_ends_add(pair_ends_list *list, const struct pair_ends *ends)
{
	struct pair_ends *sum = find_or_add(list, ends->name);

	if (!sum)
		return fail_nomem();
	sum->beginnings += ends->beginnings;
	sum->without_end += ends->without_end;
	sum->without_beginning += ends->without_beginning;
	return 0;
}

int pair_ends_merge(pair_ends_list *into, const pair_ends_list *from)
{
	vec_for_each(ends, from) {
		if (pair_ends_add(into, ends))
			return -ENOMEM;
	}
	return 0;
}

void pair_ends_clear(pair_ends_list *list)
{
	vec_for_each(ends, list)
		free(ends->name);
	vec_free(list);
}

struct pair_warning pair_ends_warning(const struct pair_ends *ends)
{
	struct pair_warning warning = {};

	if (ends->without_end > ends->beginnings / 2)
		snprintf(
			warning.text, sizeof(warning.text),
			"%" PRIu64 " of %" PRIu64
			" beginnings found no end, so the figures may be of accidental pairs; an end in another task needs a --key that both events share",
			ends->without_end, ends->beginnings);
	return warning;
}

json_t *pair_ends_to_json(const pair_ends_list *list)
{
	json_t *array = json_array();

	vec_for_each(ends, list) {
		struct pair_warning warning = pair_ends_warning(ends);
		json_t *object = json_object();

		json_put(&object, "name", json_text(ends->name));
		json_put(&object, "beginnings", json_count(ends->beginnings));
		json_put(&object, "without_end", json_count(ends->without_end));
		json_put(&object, "without_beginning", json_count(ends->without_beginning));
		if (*warning.text)
			json_put(&object, "warning", json_text(warning.text));
		json_push(&array, object);
	}
	return array;
}

static int parse_ends(const json_t *item, void *list)
{
	struct json_reader reader = { item };
	struct pair_ends ends = {};

	json_get_text(&reader, "name", &ends.name);
	json_get_count(&reader, "beginnings", &ends.beginnings);
	json_get_count(&reader, "without_end", &ends.without_end);
	json_get_count(&reader, "without_beginning", &ends.without_beginning);
	if (!reader.err)
		reader.err = pair_ends_add(list, &ends);
	free(ends.name);
	return reader.err;
}

void pair_ends_from_json(struct json_reader *reader, const char *key, pair_ends_list *list)
{
	json_get_each(reader, key, parse_ends, list);
}
