/*
 * Estimates what function_graph adds to a call, from the records of a run that traces every
 * function. Many of those do next to nothing, so the time between two records is often all tracer.
 * Private to the decoder.
 */
#pragma once

#include "util/ftrace/decode/page.h"

#define CALL_COST_GAPS 1024

/* The latest times from one record to the next. */
struct record_gaps {
	uint32_t ns[CALL_COST_GAPS];
	uint64_t seen;
};

/* Zeroed has seen nothing. */
struct call_cost {
	struct record_gaps inside; /* from an entry to its exit */
	struct record_gaps between; /* from an exit to the next entry */
	uint64_t ns; /* the last estimate */
	uint64_t due; /* it is made again when inside has seen this many */
};

/* Notes the gaps after the cursor's record, and after the page's next ones up to until_ns. */
void call_cost_observe(struct call_cost *cost, const struct ftrace_layout *layout,
		       struct page_cursor at, uint64_t until_ns);

/* The cost of one call, or 0 if too few calls were seen. */
uint64_t call_cost_estimate(struct call_cost *cost);
