/* The HTML page of "latency": distribution, percentiles, slowest calls and heat map. */
#pragma once

#include <stdio.h>

#include "util/stats/heatmap.h"

int latency_page_add_heat(struct heatmaps *heat, const struct result *interval);

/* heat is NULL unless the result is a sum of intervals. Write errors stay in the stream. */
int latency_page_write(FILE *out, const struct result *result, const struct heatmaps *heat);
