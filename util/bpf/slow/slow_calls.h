/*
 * --slowest and --slower, from user space: takes the programs' messages, looks for stuck calls, and
 * passes each call to the ranking or to the output.
 */
#pragma once

#include "util/bpf/slow/slowest.h"
#include "util/bpf/slow/stuck.h"
#include "util/probe/inside.h"

/* Zeroed is empty. */
struct slow_calls {
	struct series_table *table;
	struct record_reader reader;
	bool names_kernel_stacks; /* the run reads the kernel's symbols in any case */
	struct ring_buffer *ring; /* NULL if the run has neither option */
	int ring_error; /* of the last message that was handled */
	size_t ring_budget; /* how many more messages the present reading may take */
	struct slowest slowest;
	struct inside inside;
	uint64_t next_search_ns;
	uint64_t searched_until_ns; /* --slower has shown the stuck calls that began up to then */
	struct stuck_calls last_slowest, last_slower; /* found at the end, and not yet named */
	/* Of the calls that --slower has left out, so many were told of. */
	uint64_t thinned_in_lines, thinned_in_results;
};

/* The table is open, and must outlive the slow calls. */
void slow_calls_init(struct slow_calls *slow, struct series_table *table);

/* For a run that takes stacks. names was made for stack_needs. places is NULL without --why. */
int slow_calls_open(struct slow_calls *slow, struct stack_names *names, unsigned int stack_needs,
		    struct why_places *places);
void slow_calls_clear(struct slow_calls *slow);

/* Readable when a poll has messages to take; or -1. */
int slow_calls_fd(const struct slow_calls *slow);

/* Just before the probes start to count. */
int slow_calls_start(struct slow_calls *slow);
int slow_calls_poll(struct slow_calls *slow);

/* Just before the probes stop: finds the calls that are stuck at the end. */
int slow_calls_stop(struct slow_calls *slow);

/* As drain_tallies. */
int slow_calls_drain(struct slow_calls *slow, uint32_t generation);

/* Moves the slowest calls to the table's series, before those are taken. */
int slow_calls_take(struct slow_calls *slow, bool last);

/* Completes a result that has its series. */
int slow_calls_describe(struct slow_calls *slow, bool last, struct result *result);
