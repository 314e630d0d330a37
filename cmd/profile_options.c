#include "cmd/profile_options.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/perf/counters/prog_metrics.h"

enum {
	KEY_PROG = OPTION_KEY_FIRST
};

static error_t parse_prog_option(int key, char *arg, struct argp_state *state)
{
	struct profile_options *options = state->input;

	switch (key) {
	case KEY_PROG:
		return vec_push(&options->programs, arg);
	case 'e':
		return option_check(prog_metrics_parse(PMU_ROOT, arg, &options->metrics), "-e",
				    arg);
	case ARGP_KEY_END:
		if (options->metrics.count && !options->programs.count)
			return fail(EINVAL, "-e counts around BPF programs; name one with --prog");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp prog_argp = {
	.options =
		(const struct argp_option[]){
			{ "prog", KEY_PROG, "PROGRAMS", 0,
			  "profile BPF programs: ids, names, tag:HEX, pinned paths, or all" },
			{ "event", 'e', "METRICS", 0,
			  "with --prog, what to count, such as cycles,instructions or cpu-clock" },
			{},
		},
	.parser = parse_prog_option,
};

static int parse_order(const char *name, enum figure *order)
{
	*order = figure_find(name);
	if (*order == FIGURE_END && strcasecmp(name, "name") != 0)
		return fail(EINVAL,
			    "expected total, avg, max, count, name, self, min, p50, p90, p99 "
			    "or p99.9");
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct profile_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->functions;
		state->child_inputs[1] = options;
		state->child_inputs[2] = &options->run;
		state->child_inputs[3] = &options->functions.engine.buffer_bytes;
		state->child_inputs[4] = &options->output;
		return 0;
	case 's':
		options->has_order = true;
		return option_check(parse_order(text_trim(arg), &options->order), "-s", arg);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp profile_argp = {
	.options =
		(const struct argp_option[]){
			{ "sort", 's', "KEY", 0,
			  "total (the default), avg, max, count or name; or self, min or p99, "
			  "which add their column" },
			{},
		},
	.parser = parse_option,
	.args_doc = "[COMMAND...]",
	.doc = "Tabulate the time spent in each kernel function, or with --prog the counters of "
	       "BPF programs.\v"
	       "Example: ptool profile -s self -G vfs_read cat /etc/hostname",
	.children = (const struct argp_child[]){ { &function_argp },
						 { &prog_argp },
						 { &target_cgroup_argp },
						 { &buffer_argp },
						 { &output_argp },
						 {} },
};

/* --prog makes another kind of result, which has fewer options and fewer formats. */
static int switch_to_programs(struct profile_options *options)
{
	const struct function_options *functions = &options->functions;
	bool mixed =
		options->has_order || functions->has_graph_opts || functions->engine.buffer_bytes;

	for (int filter = 0; filter < FILTER_COUNT; filter++)
		mixed |= function_options_has(functions, filter);
	if (mixed)
		return fail(EINVAL, "-T, -N, -G, -g, -s, -m and --graph-opts are for kernel "
				    "functions; leave them out with --prog");
	if (options->run.tasks.cgroup)
		return fail(
			EINVAL,
			"a BPF program runs for the whole machine; leave --cgroup out with --prog");
	options->run.kind = RESULT_PROG_PROFILE;
	options->output.kind = RESULT_PROG_PROFILE;
	return output_options_choose(&options->output);
}

int profile_options_parse(int argc, char **argv, struct profile_options *options)
{
	int err;

	options->run.kind = RESULT_PROFILE;
	options->order = FIGURE_TOTAL;
	options->output.kind = RESULT_PROFILE;
	err = options_parse(&profile_argp, argc, argv, options);
	if (err)
		return err;
	if (options->programs.count)
		return switch_to_programs(options);
	return 0;
}

void profile_options_clear(struct profile_options *options)
{
	vec_free(&options->programs);
	counters_clear(&options->metrics);
	function_options_clear(&options->functions);
	tasks_clear(&options->run.tasks);
}
