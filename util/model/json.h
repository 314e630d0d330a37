/* Helpers over jansson, for every JSON value that ptool makes or reads. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/base/scope.h"

DEFINE_GUARD(json_decref, json_t *)

/*
 * Making. These return NULL when memory runs out, and accept NULL for a part. So build a whole
 * value, and let json_write() report the failure.
 */

/* A name from outside, with invalid UTF-8 replaced. Use it in place of json_string(). */
json_t *json_text(const char *text);

/* An integer; past INT64_MAX, where jansson's integers end, a real. */
json_t *json_count(uint64_t value);

/* These two take over value. On failure they release the container and set it to NULL. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* Writes value with these flags of jansson's, and releases it. Write errors stay in the stream. */
int json_write(FILE *out, json_t *value, size_t flags);

/* The same, as a whole line. */
int json_write_line(FILE *out, json_t *value);

/*
 * Reading. A getter that fails records the error and sets err, and the getters after it do
 * nothing. So read all the members of an object, and then look at err once.
 */
struct json_reader {
	const json_t *object;
	int err; /* -EBADMSG if a member is missing or wrong */
};

bool json_has(const struct json_reader *reader, const char *key);

/* Fails because the member is missing, or is not what was expected, such as "a string". */
void json_refuse(struct json_reader *reader, const char *key, const char *expected);

void json_get_count(struct json_reader *reader, const char *key, uint64_t *count);
void json_get_id(struct json_reader *reader, const char *key, uint32_t *id);

/* A malloc'ed copy of a string. */
void json_get_text(struct json_reader *reader, const char *key, char **copy);

/* A string, cut to fit the buffer. */
void json_get_word(struct json_reader *reader, const char *key, char *buffer, size_t size);

/* Passes each item of an array to parse. The array may be absent. */
void json_get_each(struct json_reader *reader, const char *key,
		   int (*parse)(const json_t *item, void *into), void *into);

/* False unless value is a whole number from 0 up. */
bool json_to_count(const json_t *value, uint64_t *count);
