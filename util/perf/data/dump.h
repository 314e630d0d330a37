/* "report -D": the records of a file as text, one line each, in the order of the file. */
#pragma once

#include <stdio.h>

#include "util/perf/data/reader.h"

/* Stops early if the stream has an error, which stays in it. */
int dump_records(struct reader *reader, FILE *out);
