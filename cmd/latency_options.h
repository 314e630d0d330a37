/* The options of "ptool latency", checked against each other. */
#pragma once

#include "cmd/options.h"
#include "util/bpf/latency.h"
#include "util/bpf/prog.h"
#include "util/expr/syntax.h"
#include "util/pairs/resolve.h"

struct latency_options {
	struct run run;
	struct output_options output;
	uint64_t buffer_bytes;
	VEC(char *) kernel_functions;
	VEC(char *) user_functions;
	VEC(struct pair_spec) pairs;
	prog_selectors programs;
	struct expr_request expressions;
	struct latency_config measure; /* its tasks and probes are set for each run */
	bool use_bpf; /* asked for, or needed by another option */
	bool nanoseconds;
	bool hide_empty;
	bool top_chosen;
	uint64_t top;
	uint64_t repeat; /* or 0 */
	/* As typed: their unit depends on -n, which may come later. */
	const char *bucket_range;
	const char *min_latency;
	const char *max_latency;
};

int latency_options_parse(int argc, char **argv, struct latency_options *options);
void latency_options_clear(struct latency_options *options);
