/*
 * A sink that gives a series per function name, with its self time. The self times under a call
 * add up to its duration exactly, and a total holds the time of a recursive call once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/figure.h"
#include "util/model/sink.h"

struct function_table_config {
	uint64_t threshold_ns; /* a shorter call is not counted, and is its caller's self time */
	bool no_sleep_time; /* leave out the time that EVENT_OFF_CPU reports */
	bool stacks; /* fill the result's call tree too */
};

int function_table_create(const struct function_table_config *config, struct sink **sink);

/* Puts the series with the largest figure first, and equal ones by name. FIGURE_END: all by name.
 */
void function_table_sort(struct result *result, enum figure figure);
