/* What a term of --by or --show came to for a call: a number or a text. */
#pragma once

#include <stdint.h>

#include "util/base/number.h"
#include "util/base/vec.h"

struct json_reader;
struct json_t;

#define VALUE_UNREADABLE_TEXT "(unreadable)"

/* It owns its strings. */
struct value {
	char *name; /* the term, as it was typed */
	char *text; /* NULL for a number */
	int64_t number;
};

typedef VEC(struct value) value_list;

/* Fills in an empty value with copies of the strings. It stays empty if that fails. */
int value_set(struct value *value, const char *name, int64_t number, const char *text);
void value_clear(struct value *value);

/* For sorting, without regard to the names. Numbers come before texts. */
int value_compare(const struct value *a, const struct value *b);

/* The text, or the number written into digits. It is not made printable. */
const char *value_text(const struct value *value, struct number_text *digits);

/* NULL if memory runs out. */
struct json_t *value_to_json(const struct value *value);

/* Reads the member called name into an empty value. */
void value_from_json(struct json_reader *reader, const char *name, struct value *value);

/* into is empty, and needs clearing even after a failure. */
int value_list_copy(value_list *into, const value_list *from);
void value_list_clear(value_list *values);

/* An object with a member for each value. NULL if memory runs out. */
struct json_t *value_list_to_json(const value_list *values);

/* Reads such an object from the member called key, which may be absent. */
void value_list_from_json(struct json_reader *reader, const char *key, value_list *values);
