/* The sum of a run's intervals, in bounded memory however long the run is. */
#pragma once

#include "util/model/result.h"

#define TOTALS_SERIES_MAX 16384

/* As result_merge(), but groups that come after TOTALS_SERIES_MAX series go to the overflow. */
int totals_add(struct result *totals, const struct result *interval);
