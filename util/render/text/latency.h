/* The text result of "latency". */
#pragma once

#include "util/render/text/rows.h"

/* A run or an interval. Write errors stay in the stream. */
int latency_text_write(FILE *out, const struct result *result, const struct text_style *style);
