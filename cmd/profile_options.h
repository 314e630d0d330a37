/* The options of "ptool profile", checked against each other. */
#pragma once

#include "cmd/function_options.h"
#include "util/bpf/prog.h"
#include "util/perf/counters/counter.h"

struct profile_options {
	struct run run; /* its kind says whether functions or programs are profiled */
	struct output_options output;
	/* For kernel functions. */
	struct function_options functions;
	bool has_order;
	enum figure order; /* FIGURE_END for the name */
	/* For BPF programs. */
	prog_selectors programs; /* empty without --prog */
	counter_list metrics;
};

int profile_options_parse(int argc, char **argv, struct profile_options *options);
void profile_options_clear(struct profile_options *options);
