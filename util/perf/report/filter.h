/* The filters of "report". Each option's values are alternatives, and all options must match. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

typedef VEC(char *) filter_names;
typedef VEC(int32_t) filter_ids;

/* Both ends are in it. */
struct time_range {
	uint64_t start, end;
	bool in_percent; /* its ends are still millionths of the time that the samples span */
};

/* Zeroed lets everything pass. */
struct report_filter {
	filter_names comms, dsos, symbols;
	filter_ids pids, tids;
	VEC(struct time_range) times;
};

/* These add the values of one option, which are separated by commas. */
int filter_parse_names(const char *text, filter_names *names);
int filter_parse_ids(const char *text, filter_ids *ids);

/* "START,STOP" in seconds, "10%-20%" or "10%/2"; or several, with spaces between them. */
int filter_parse_times(const char *text, struct report_filter *filter);

/* If this is true, filter_set_span must be given the times of the first and the last sample. */
bool filter_needs_span(const struct report_filter *filter);
void filter_set_span(struct report_filter *filter, uint64_t first, uint64_t last);

/* Whether there is any filter of tasks or of code. */
static inline bool filter_hides_rows(const struct report_filter *filter)
{
	return filter->comms.count || filter->pids.count || filter->tids.count ||
	       filter->dsos.count || filter->symbols.count;
}

bool filter_has_time(const struct report_filter *filter, uint64_t time);
bool filter_has_task(const struct report_filter *filter, const char *comm, int32_t pid,
		     int32_t tid);

/* sym may be NULL. */
bool filter_has_code(const struct report_filter *filter, const char *dso, const char *sym);

void filter_clear(struct report_filter *filter);
