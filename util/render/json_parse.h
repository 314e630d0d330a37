/* Turns one JSON value into a result, and checks that its figures agree with each other. */
#pragma once

#include "util/render/json.h"

/*
 * Fails with -EBADMSG if it is a damaged result, and with another error if it is something else.
 * Linear rows, which only the text shows, and unknown keys are ignored. On failure, result
 * still needs clearing.
 */
int json_parse_result(const json_t *value, struct result *result);
