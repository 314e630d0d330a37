/* Results as JSON, in both directions. Documentation/json.md describes the keys. */
#pragma once

#include "util/model/json.h"
#include "util/model/result.h"

#define JSON_FORMAT_VERSION 1

/* What every kind of result opens with: { "ptool": 1, "command": ... }. */
json_t *json_head(enum result_kind kind);

/* All of a result but its series and runs. */
json_t *json_description(const struct result *result);

/* A whole result, on one line. Write errors stay in the stream. */
int json_write_result(FILE *out, const struct result *result);

/*
 * Fills an empty result from one JSON value, and checks that its figures agree with each other.
 * Fails with -EBADMSG if it is a damaged result, and with another error if it is something else.
 * Unknown keys are ignored. On failure, result still needs clearing.
 */
int json_parse_result(const json_t *value, struct result *result);

/*
 * Fills an empty result from a file, or from stdin if path is "-". Intervals are added up into
 * their run. If the file holds several runs, from --repeat or one after another, they are in
 * result->runs and the result is their merge. Errors name the file and the place in it.
 * Groups lose their pid and tid, which mean nothing in another run.
 */
int json_read_file(const char *path, struct result *result);
