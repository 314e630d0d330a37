/* The words and figures that several formats share. */
#pragma once

#include "util/perf/report/report.h"
#include "util/stats/gate.h"

/* "vfs_read", "vfs_read [pid 12 dd]". Printable and malloc'ed; or NULL with the error recorded. */
char *label_series(const struct series *series);

/* Holds the text of a cell of a report that is more than a name. */
struct cell_buffer {
	char text[1024];
};

/* As perf heads the column. */
const char *report_column_title(enum sort_key key);

/* What a row shows under a key. A symbol is its bare name, or else its address. */
const char *report_cell(const struct row *row, enum sort_key key, struct cell_buffer *buffer);

/* What tells a synthesised event from a recorded one of its name; else "". */
const char *report_event_remark(const struct report_event *event);

/* From 0 to 100. */
double report_percent(uint64_t part, uint64_t whole);

/* "old" or "new". */
const char *diff_side_name(enum side side);

/* "slower", "inconclusive" and so on. */
const char *diff_verdict(enum figure figure, const struct change *change);

/* A difference as a percentage of the old figure. Not finite if that was 0. */
double diff_percent(const struct change *change, double difference);

/* The reason, after the label of its series if it has one. Malloc'ed; or NULL. */
char *diff_describe_failure(const struct gate_failure *failure);
