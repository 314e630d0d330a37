/* The table of "ptool profile", in the columns and widths of perf's. */
#pragma once

#include <stdio.h>

#include "util/model/figure.h"

/*
 * A row for each series with a timed call, in the result's order. A figure that perf's table lacks
 * gets a column too, unless it is FIGURE_END.
 */
void profile_text_write(FILE *out, const struct result *result, enum figure figure);
