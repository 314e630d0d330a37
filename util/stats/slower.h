/*
 * A sink that holds back each task's events until its outermost call ends, and passes them on, in
 * one piece, only if that call was slow.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/sink.h"

/* A tree that outgrows this sheds its shortest calls. */
#define SLOWER_TREE_CALLS 50000

struct slow_tree {
	const struct event *root; /* its EVENT_ENTER */
	uint64_t duration_ns;
	uint64_t off_cpu_ns;
	bool unfinished; /* it had lasted that long when its task or the run ended */
	uint64_t left_out; /* calls that the tree no longer holds */
	uint64_t floor_ns; /* all of those were shorter than this */
};

struct slower_config {
	uint64_t threshold_ns; /* a slow call takes longer than this */
	uint64_t floor_ns; /* calls inside it that are shorter than this are left out */
	bool no_sleep_time; /* as the engine was told */
	/* Optional. Called before each tree's events. */
	void (*announce)(struct sink *next, const struct slow_tree *tree);
};

/* next must outlive the sink and leave sink_data alone. It also gets losses and the ends of tasks.
 */
int slower_create(const struct slower_config *config, struct sink *next, struct sink **sink);
