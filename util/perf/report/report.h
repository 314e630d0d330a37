/* What "report" makes of a recording: tables of samples, call trees, counters and intervals. */
#pragma once

#include <stdbool.h>

#include "util/model/calltree.h"
#include "util/perf/report/callers.h"
#include "util/perf/report/counter_sums.h"
#include "util/perf/report/filter.h"
#include "util/perf/report/overhead.h"

/* How many symbols an interval names. */
#define INTERVAL_TOP 3
#define REPORT_INTERVALS_MAX 1000000

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_DSO,
	SORT_SYM,
	SORT_SYMOFF,
	SORT_CPU,
	SORT_SOCKET,
	SORT_KEYS
};

/* Which end of the stacks a row's call graph starts with. */
enum graph_order {
	GRAPH_NONE,
	GRAPH_CALLER,
	GRAPH_CALLEE
};

struct report_options {
	size_t key_count;
	enum sort_key keys[SORT_KEYS]; /* the columns, in order */
	enum graph_order graph;
	bool by_socket;
	bool show_samples;
	bool wants_stacks; /* each event's call tree */
	bool hides_inlined;
	bool children;
	bool prefers_synthesised; /* as the main event */
	double graph_percent; /* a branch with a lower share is left out */
	struct report_filter filter; /* belongs to whoever set it */
	uint64_t interval_ns; /* or 0 */
	const char *event; /* the name of the main event, or NULL */
};

static inline bool report_shows_callers(const struct report_options *options)
{
	return options->children || options->graph;
}

static inline bool report_needs_chains(const struct report_options *options)
{
	return options->wants_stacks || report_shows_callers(options);
}

struct report_event {
	const char *name;
	const char *unit; /* of a counter, or NULL */
	double scale;
	uint32_t leader; /* the index of its group's first event */
	bool synthesised;
	bool has_chains;
	uint64_t samples, period; /* with those that a filter hides */
	row_list rows; /* once finished: in the order of row_compare */
	struct calltree stacks;
};

/* The samples of the main event in one interval; under by_socket, on one socket. */
struct report_interval {
	uint64_t index;
	int32_t socket;
	uint64_t samples, period;
	const struct row *top[INTERVAL_TOP]; /* NULL past the last */
};

/* A sampled binary whose symbols are not shown. */
struct report_binary {
	const char *path, *problem;
	bool changed;
};

struct report_figure {
	const char *name;
	uint64_t value;
};

/* It starts zeroed, with only its options set. Names are not copied. */
struct report {
	struct report_options options;
	VEC(struct report_event) events;
	struct overhead table;
	struct overhead totals; /* by event and socket; until the end, only of hidden samples */
	struct overhead timeline; /* by interval and symbol */
	struct counter_sums counters;
	struct map stacks; /* for callers.c, as are the next two */
	uint64_t stamp;
	uint64_t *weight_bounds; /* while the graphs are made */

	/* Set by whoever reads the recording. */
	const char *source, *kernel; /* kernel may be NULL */
	uint64_t lost;
	uint64_t origin_ns; /* of the intervals, on CLOCK_MONOTONIC; 0 for another clock */
	const char *damage; /* or NULL */
	uint64_t damage_position;
	bool unfinished;
	VEC(struct report_binary) unresolved;
	VEC(struct report_figure) trace_figures; /* of an instruction trace */
	VEC(const char *) trace_missing;

	/* Set by report_finish. */
	const struct report_event *main; /* that folded stacks and intervals show; or NULL */
	const struct report_event *cycles, *instructions; /* synthesised; both or neither */
	VEC(int32_t) sockets; /* with samples or readings, ascending; without by_socket just 0 */
	VEC(struct report_interval) intervals; /* the empty ones too */
};

/* Parses "comm,dso,sym". */
int report_parse_sort(const char *text, struct report_options *options);
const char *sort_key_name(enum sort_key key);
bool report_sorts_by(const struct report_options *options, enum sort_key key);

/* Makes sure that events up to this index exist. They may move. */
int report_reach_event(struct report *report, uint32_t index);

/* Of a key in which every member is set, those that the report sorts by. */
struct row_key report_key(const struct report_options *options, const struct row_key *whole);

/*
 * Counts samples, of whose key every member is set. Unless shown, they count only in the totals,
 * and in the rows of their stack's frames. stack may be NULL.
 */
int report_add(struct report *report, const struct row *samples, bool shown,
	       const report_stack *stack);

/* Once the events have their names: sorts, and derives the rest. */
int report_finish(struct report *report);
void report_clear(struct report *report);

/* All samples of a key's event, and under by_socket of its socket; or NULL if there are none. */
const struct row *report_total(const struct report *report, const struct row_key *key);

/* What rows are ordered by: their children if those are shown, else their own period. */
uint64_t report_row_weight(const struct report *report, const struct row *row);

/* The least weight of a branch in a row's graph. */
uint64_t report_graph_floor(const struct report *report, const struct row *row);

/* The row with the same key in another event, or NULL. */
const struct row *report_row_in(const struct report *report, const struct row *row,
				const struct report_event *event);

/* Whether the event's rows have instructions per cycle. */
bool report_has_ipc(const struct report *report, const struct report_event *event);

/* A row's instructions per cycle; negative if it has no cycles. */
double report_ipc(const struct report *report, const struct row *row);

/* Whether a counter's rate belongs in an interval's row. */
static inline bool report_interval_has(const struct report *report,
				       const struct report_interval *interval,
				       const struct counter_total *total)
{
	return !report->options.by_socket || total->socket == interval->socket;
}
