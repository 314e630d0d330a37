/* The writers behind report_write, and what they share. */
#pragma once

#include "util/render/report.h"

/* Room for the text of a cell that is more than a name. */
struct cell_room {
	char text[1024];
};

/* As perf heads the column. */
const char *report_column_title(enum sort_key key);

/* What a row shows under a key. A symbol is its bare name, or else its address. */
const char *report_cell(const struct row *row, enum sort_key key, struct cell_room *room);

/* What tells a synthesised event from a recorded one of its name; else "". */
const char *report_event_remark(const struct report_event *event);

/* From 0 to 100. */
double report_percent(uint64_t part, uint64_t whole);

int report_write_tables(FILE *out, const struct report *report);
int report_write_counters(FILE *out, const struct report *report);
int report_write_intervals(FILE *out, const struct report *report);
int report_write_json(FILE *out, const struct report *report);
int report_write_page(FILE *out, const struct report *report);
