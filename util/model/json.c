#include "util/model/json.h"

#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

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

int json_write(FILE *out, json_t *value, size_t flags)
{
	guarded(json_decref) json_t *owned = value;

	if (!owned || (json_dumpf(owned, out, DUMP_FLAGS | flags) && !ferror(out)))
		return fail_nomem();
	return 0;
}

int json_write_line(FILE *out, json_t *value)
{
	int err = json_write(out, value, 0);

	fputc('\n', out);
	return err;
}

bool json_has(const struct json_reader *reader, const char *key)
{
	return json_object_get(reader->object, key) != NULL;
}

void json_refuse(struct json_reader *reader, const char *key, const char *expected)
{
	if (reader->err)
		return;
	if (json_has(reader, key))
		reader->err = fail(EBADMSG, "\"%s\" is not %s", key, expected);
	else
		reader->err = fail(EBADMSG, "\"%s\" is missing", key);
}

/* Tools that hold numbers as doubles write large ones back as 1e+17. */
bool json_to_count(const json_t *value, uint64_t *count)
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

void json_get_count(struct json_reader *reader, const char *key, uint64_t *count)
{
	if (!reader->err && !json_to_count(json_object_get(reader->object, key), count))
		json_refuse(reader, key, "a whole number from 0 up");
}

void json_get_id(struct json_reader *reader, const char *key, uint32_t *id)
{
	uint64_t wide;

	if (!json_to_count(json_object_get(reader->object, key), &wide) || wide > UINT32_MAX)
		json_refuse(reader, key, "a 32-bit number");
	else if (!reader->err)
		*id = wide;
}

/* NULL once the reader has failed. */
static const char *get_string(struct json_reader *reader, const char *key)
{
	const char *text = json_string_value(json_object_get(reader->object, key));

	if (!text)
		json_refuse(reader, key, "a string");
	return reader->err ? NULL : text;
}

void json_get_text(struct json_reader *reader, const char *key, char **copy)
{
	const char *text = get_string(reader, key);

	if (!text)
		return;
	*copy = strdup(text);
	if (!*copy)
		reader->err = fail_nomem();
}

void json_get_word(struct json_reader *reader, const char *key, char *buffer, size_t size)
{
	const char *text = get_string(reader, key);

	if (text)
		snprintf(buffer, size, "%s", text);
}

void json_get_each(struct json_reader *reader, const char *key,
		   int (*parse)(const json_t *item, void *into), void *into)
{
	const json_t *array = json_object_get(reader->object, key);

	if (array && !json_is_array(array))
		json_refuse(reader, key, "an array");
	for (size_t i = 0; !reader->err && i < json_array_size(array); i++) {
		int err = parse(json_array_get(array, i), into);

		if (err)
			reader->err = fail_context(err, "%s[%zu]", key, i);
	}
}
