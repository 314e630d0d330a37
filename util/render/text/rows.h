/* The text histogram: perf's 22 rows in 80 columns, or the linear rows of --bucket-range. */
#pragma once

#include <stdio.h>

#include "util/model/result.h"

struct text_style {
	bool nanoseconds;
	bool hide_empty;
	bool colour;
};

/* The series has timed calls. */
void rows_write(FILE *out, const struct series *series, const struct linear_scale *linear,
		const struct text_style *style);
