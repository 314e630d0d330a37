/* Parts of the text formats that are large enough for files of their own. */
#pragma once

#include "util/render/common/writers.h"

struct row;

/*
 * perf's 22 rows in 80 columns, or the linear rows of --bucket-range. The series has timed calls.
 */
void rows_write(FILE *out, const struct series *series, const struct linear_scale *linear,
		const struct text_style *style);

/* The causes of the typical calls and of the tail, and the tail's places; nothing without --why. */
int why_write(FILE *out, const struct result *result, const struct series *series);

/* The same for one slow call, as whole lines that begin with indent spaces. */
int call_why_write(FILE *out, const struct call_why *why, int indent);

/* A table under that title, in which equal stacks are written once. Nothing for an empty list. */
int slow_calls_write(FILE *out, const char *title, const slow_call_list *calls);

/* A call of --slower. in_a_row counts it and the calls just before it that had its stacks. */
int slow_call_line_write(FILE *out, const struct slow_call_line *line, uint64_t in_a_row);

/* perf's overhead table, for each event or group of events. */
int report_write_tables(FILE *out, const struct report *report);

/* The call graph of a row in such a table, if it has one. */
int report_write_graph(FILE *out, const struct report *report, const struct row *row);

/* The table of -I, in place of those. */
int report_write_intervals(FILE *out, const struct report *report);

/* The totals of the counters that were read alongside. */
int report_write_counters(FILE *out, const struct report *report);
