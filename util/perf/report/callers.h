/*
 * What --children and -g show. Samples are summed by their whole stack, and only at the end is each
 * distinct stack spread over the rows of its frames.
 */
#pragma once

#include <stdbool.h>

#include "util/perf/report/overhead.h"

struct report;

/* A function in a stack. Equal frames are equal pointers, and outlive the report's use of them. */
struct report_frame {
	const char *dso, *sym; /* these four are as in struct row_key */
	uint64_t address, within;
	char level;
	bool shown; /* --dsos and --symbols let it have a row */
	/* In a call graph: the symbol, or else the address. Each function has its own copy. */
	const char *name;
	const char *label; /* in a flame graph: the symbol, or else the binary */
};

/* Innermost first. That of a sample is never empty. */
typedef VEC(const struct report_frame *) report_stack;

/* own is the sample's row as the report keys it, and has_row says whether it was added there. */
int callers_add(struct map *stacks, const struct row *own, bool has_row, const report_stack *stack);

/* Gives the report's rows their children and graphs. Callers that have no samples get rows too. */
int callers_spread(struct report *report);
