/* Reads back what "latency" and "profile" saved as JSON. */
#pragma once

#include "util/model/result.h"

/*
 * Fills an empty result from a file, or from stdin if path is "-". Intervals are added up into
 * their run. If the file holds several runs, from --repeat or one after another, they are in
 * result->runs and the result is their merge. Errors name the file and the place in it.
 * Series of a pid or tid lose their group, which means nothing in another run.
 */
int json_read_file(const char *path, struct result *result);
