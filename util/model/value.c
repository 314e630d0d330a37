#include "util/model/value.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/model/json.h"

int value_set(struct value *value, const char *name, int64_t number, const char *text)
{
	*value = (struct value){ strdup(name), text ? strdup(text) : NULL, text ? 0 : number };
	if (value->name && (value->text || !text))
		return 0;
	value_clear(value);
	return fail_nomem();
}

void value_clear(struct value *value)
{
	free(value->name);
	free(value->text);
	*value = (struct value){};
}

int value_compare(const struct value *a, const struct value *b)
{
	if (a->text && b->text)
		return strcmp(a->text, b->text);
	if (a->text || b->text)
		return a->text ? 1 : -1;
	return COMPARE(a->number, b->number);
}

const char *value_text(const struct value *value, struct number_text *digits)
{
	if (value->text)
		return value->text;
	snprintf(digits->text, sizeof(digits->text), "%" PRId64, value->number);
	return digits->text;
}

json_t *value_to_json(const struct value *value)
{
	return value->text ? json_text(value->text) : json_integer(value->number);
}

void value_from_json(struct json_reader *reader, const char *name, struct value *value)
{
	const json_t *item = json_object_get(reader->object, name);

	if (!json_is_string(item) && !json_is_integer(item))
		json_refuse(reader, name, "a whole number or a string");
	if (!reader->err)
		reader->err =
			value_set(value, name, json_integer_value(item), json_string_value(item));
}

int value_list_copy(value_list *into, const value_list *from)
{
	vec_for_each(value, from) {
		struct value *copy = vec_add(into);

		if (!copy || value_set(copy, value->name, value->number, value->text))
			return -ENOMEM;
	}
	return 0;
}

void value_list_clear(value_list *values)
{
	vec_for_each(value, values)
		value_clear(value);
	vec_free(values);
}

json_t *value_list_to_json(const value_list *values)
{
	json_t *object = json_object();

	vec_for_each(value, values)
		json_put(&object, value->name, value_to_json(value));
	return object;
}

void value_list_from_json(struct json_reader *reader, const char *key, value_list *values)
{
	json_t *object = json_object_get(reader->object, key);
	struct json_reader members = { object, reader->err };

	for (void *at = json_object_iter(object); at && !members.err;
	     at = json_object_iter_next(object, at)) {
		struct value *value = vec_add(values);

		if (value)
			value_from_json(&members, json_object_iter_key(at), value);
		else
			members.err = -ENOMEM;
	}
	reader->err = members.err;
}
