/*
 * What a run or an interval measured. Engines and sinks fill it in, util/render writes it, and it
 * mirrors the JSON result. It owns all that it points to; zeroed is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"
#include "util/model/calltree.h"
#include "util/model/pair_ends.h"
#include "util/model/series.h"

/* What a subcommand gives its user. A struct result holds the kinds that have series. */
enum result_kind {
	RESULT_NONE,
	RESULT_LATENCY, /* durations, in series */
	RESULT_PROFILE, /* a series per kernel function, with self times and a call tree */
	RESULT_PROG_PROFILE, /* a series per BPF program, with counters */
	RESULT_TRACE, /* events, written as they happen */
	RESULT_REPORT, /* the samples of a perf.data file, summed */
	RESULT_DIFF, /* two results, compared */
	RESULT_CHECK, /* what works on this machine */
};

/* A match of a glob that could not be traced. */
struct skipped {
	char *name;
	char *reason;
};

typedef VEC(struct skipped) skipped_list;

/* Why the measuring ended before the run did, as a clause without a remedy. Empty if it did not. */
struct cut_short {
	char text[512];
};

struct result {
	enum result_kind kind;
	char engine[16];
	char kernel[65];
	uint64_t elapsed_ns;
	uint64_t lost_events;
	struct cut_short cut_short;
	uint64_t interval; /* counted from 1 under -i; else 0 */
	uint64_t start_ns; /* under -i, from the start of the run to that of the interval */
	uint64_t time_ns; /* under -i, the interval's start on CLOCK_MONOTONIC; 0 in older files */
	uint64_t tracer_cost_ns; /* profile: what tracing adds to each call */
	struct linear_scale linear;
	uint32_t slowest_limit; /* --slowest: how many calls a function keeps, over all groups */
	uint64_t slower_ns; /* --slower; else 0 */
	uint64_t thinned; /* calls past --slower that were counted, but not printed */
	bool why; /* --why: each series has the causes of its time */
	VEC(struct series) series;
	struct calltree stacks; /* profile, for a flame graph: self time by task name and stack */
	skipped_list skipped;
	pair_ends_list pairs; /* -e */
	slow_call_list already_inside; /* calls that began before the run */
	VEC(struct result) runs; /* --repeat */
};

/* The subcommand that gives this kind, as JSON and messages name it. */
const char *result_command(enum result_kind kind);

/* Appends an empty series; or returns NULL with the error recorded. Earlier ones may move. */
struct series *result_add_series(struct result *result, const char *name);
void result_set_engine(struct result *result, const char *engine);

/* Adds all of from's figures to into, matching series by name and group. Leaves runs alone. */
int result_merge(struct result *into, const struct result *from);

int skipped_add(skipped_list *list, const char *name, const char *reason);
int skipped_add_all(skipped_list *list, const skipped_list *from);

/* These free the contents and leave the struct empty. */
void skipped_clear(skipped_list *list);
void result_clear(struct result *result);
