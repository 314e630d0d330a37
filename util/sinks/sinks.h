/* The sinks that sum or sift ftrace's events. Those that print them are in util/render/stream. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/sink.h"

struct probe_set;

/*
 * For "latency". Each snapshot has a series for every probe, in their order, even an empty one, and
 * sets the result's linear scale. A call that passes from a function into its own split-off part
 * counts once. probes must outlive the sink; linear may be NULL.
 */
int latency_sink_create(const struct probe_set *probes, const struct linear_scale *linear,
			struct sink **sink);

struct function_table_config {
	uint64_t threshold_ns; /* a shorter call is not counted, and is its caller's self time */
	bool no_sleep_time; /* leave out the time that EVENT_OFF_CPU reports */
	bool stacks; /* fill the result's call tree too */
};

/*
 * For "profile": a series per function name, with its self time. The self times under a call add up
 * to its duration exactly, and a total holds the time of a recursive call once.
 */
int function_table_create(const struct function_table_config *config, struct sink **sink);

/* A tree that outgrows this drops its shortest calls. */
#define SLOWER_TREE_CALLS 50000

struct slow_tree {
	const struct event *root; /* its EVENT_ENTER */
	size_t events; /* from root on: the calls, and an EVENT_OFF_CPU for each wait */
	uint64_t duration_ns;
	uint64_t untraced_ns; /* that, less what tracing the calls inside it cost */
	uint64_t off_cpu_ns;
	bool no_sleep_time; /* its durations leave that out */
	bool unfinished; /* it had lasted that long when its task or the run ended */
	uint64_t left_out; /* calls that the tree no longer holds */
	uint64_t floor_ns; /* all of those were shorter than this */
};

struct slower_config {
	uint64_t threshold_ns; /* a slow call takes longer than this, less its tracing_ns */
	uint64_t floor_ns; /* calls and waits inside it that are shorter than this are left out */
	bool no_sleep_time; /* as the engine was told */
	/* Optional. Takes each tree whole, and next then gets none of its events. */
	int (*take_tree)(struct sink *next, const struct slow_tree *tree);
};

/*
 * For "trace --slower". It holds back each task's events until its outermost call ends, and passes
 * them to next, in one piece, only if that call was slow. next also gets losses and the ends of
 * tasks. It must outlive this sink, and leave sink_data alone.
 */
int slower_create(const struct slower_config *config, struct sink *next, struct sink **sink);
