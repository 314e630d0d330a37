/* The text of "profile --prog". */
#pragma once

#include <stdio.h>

#include "util/model/result.h"

/*
 * Several programs get a table of runs and time. The counters follow for each one, unless the table
 * has said it all.
 */
void prog_text_write(FILE *out, const struct result *result);
