/* The options that say which kernel functions "trace" and "profile" follow, and how. */
#pragma once

#include "cmd/options.h"
#include "util/ftrace/engine.h"

enum function_filter {
	FILTER_TRACE, /* -T */
	FILTER_NOTRACE, /* -N */
	FILTER_GRAPH, /* -G */
	FILTER_NOGRAPH, /* -g */
	FILTER_COUNT,
};

/* Zeroed is empty. */
struct function_options {
	struct {
		VEC(char *) patterns;
		struct probe_set probes;
	} filters[FILTER_COUNT];
	struct ftrace_config engine;
	bool has_graph_opts;
	bool has_func_opts;
	/* The words of --graph-opts and --func-opts that concern a sink, not the engine. */
	uint64_t threshold_ns;
	bool verbose;
	bool tail;
	bool hex_values;
	bool irq_info;
};

/* -T, -N, -G, -g and --graph-opts. Its input: struct function_options. */
extern const struct argp function_argp;

/* The value of --func-opts. */
int function_options_parse_func_opts(struct function_options *options, const char *text);

static inline bool function_options_has(const struct function_options *options,
					enum function_filter filter)
{
	return options->filters[filter].patterns.count;
}

/* Looks the patterns up, and completes options->engine for a run on those tasks. */
int function_options_resolve(struct function_options *options, const struct tasks *tasks);
void function_options_clear(struct function_options *options);
