/* JSON results, as Documentation/json.md describes them. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "util/base/scope.h"
#include "util/model/result.h"

#define JSON_FORMAT_VERSION 1

DEFINE_GUARD(json_decref, json_t *)

/*
 * The makers return NULL when memory runs out, and take NULL for a part. So build a whole value,
 * and let json_write_line() report the failure.
 */

/* A name from outside, with invalid UTF-8 replaced. Use it in place of json_string(). */
json_t *json_text(const char *text);

/* An integer; past INT64_MAX, where jansson's integers end, a real. */
json_t *json_count(uint64_t value);

/* What every result opens with: { "ptool": 1, "command": command }. */
json_t *json_head(const char *command);

/* These two take over value. On failure they release the container and set it to NULL. */
void json_put(json_t **object, const char *key, json_t *value);
void json_push(json_t **array, json_t *value);

/* Writes value on one line, and releases it. Write errors stay in the stream. */
int json_write_line(FILE *out, json_t *value);

/* The result of latency, profile or profile --prog, on one line. */
int json_write_result(FILE *out, const struct result *result);

/* Parts of such a result: all but its series and runs, one series, and the group of one. */
json_t *json_description(const struct result *result);
json_t *json_series(const struct result *result, const struct series *series);
json_t *json_group(const struct group *group);
