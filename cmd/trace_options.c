#include "cmd/trace_options.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/text.h"

enum {
	KEY_FUNC_OPTS = OPTION_KEY_FIRST,
	KEY_SLOWER,
};

static int parse_tracer(const char *name, enum ftrace_tracer *tracer)
{
	if (strcasecmp(name, "function") == 0)
		*tracer = FTRACE_FUNCTION;
	else if (strcasecmp(name, "function_graph") == 0)
		*tracer = FTRACE_GRAPH;
	else
		return fail(EINVAL, "expected function or function_graph");
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct trace_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->functions;
		state->child_inputs[1] = &options->run;
		state->child_inputs[2] = &options->functions.engine.buffer_bytes;
		state->child_inputs[3] = &options->output;
		return 0;
	case 't':
		options->has_tracer = true;
		return option_check(parse_tracer(text_trim(arg), &options->functions.engine.tracer),
				    "-t", arg);
	case 'F':
		/* argp attaches an optional value only if it is in the same word. */
		if (!arg && state->next < state->argc && state->argv[state->next][0] != '-')
			arg = state->argv[state->next++];
		options->list = true;
		options->list_glob = arg;
		return 0;
	case KEY_FUNC_OPTS:
		return option_check(function_options_parse_func_opts(&options->functions, arg),
				    "--func-opts", arg);
	case KEY_SLOWER:
		options->has_slower = true;
		return option_check(parse_duration(arg, 0, &options->slower_ns), "--slower", arg);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp trace_argp = {
	.options =
		(const struct argp_option[]){
			{ "tracer", 't', "TRACER", 0,
			  "function_graph, or function (the default with only -T or -N)" },
			{ "funcs", 'F', "GLOB", OPTION_ARG_OPTIONAL,
			  "list the functions that can be traced, and exit" },
			{ "func-opts", KEY_FUNC_OPTS, "LIST", 0, "any of call-graph, irq-info" },
			{ "slower", KEY_SLOWER, "TIME", 0,
			  "only the calls that took longer than TIME, each with its whole tree" },
			{},
		},
	.parser = parse_option,
	.args_doc = "[COMMAND...]",
	.doc = "Print the kernel's calls as they happen.\v"
	       "Example: ptool trace -G vfs_read --slower 1ms cat /etc/hostname",
	.children = (const struct argp_child[]){ { &function_argp },
						 { &target_cgroup_argp },
						 { &buffer_argp },
						 { &output_argp },
						 {} },
};

/* perf takes options that the chosen tracer has no use for, so they get a note and not an error. */
static int choose_tracer(struct trace_options *options)
{
	struct function_options *functions = &options->functions;
	struct ftrace_config *engine = &functions->engine;
	bool roots = function_options_has(functions, FILTER_GRAPH) ||
		     function_options_has(functions, FILTER_NOGRAPH);
	bool chosen = function_options_has(functions, FILTER_TRACE);

	if (engine->tracer == FTRACE_FUNCTION && options->has_slower)
		return fail(EINVAL, "--slower needs durations, which -t function does not measure; "
				    "leave -t out");
	if (engine->tracer == FTRACE_FUNCTION && roots)
		log_note("-G and -g select function_graph, so -t function has no effect");
	if (roots || options->has_slower)
		engine->tracer = FTRACE_GRAPH;
	else if (!options->has_tracer &&
		 (chosen || function_options_has(functions, FILTER_NOTRACE)))
		engine->tracer = FTRACE_FUNCTION;

	if (engine->tracer == FTRACE_GRAPH) {
		if (functions->has_func_opts)
			log_note(
				"--func-opts has no effect on function_graph; use it with -T alone");
		engine->call_graph = false;
		return 0;
	}
	if (engine->call_graph && !chosen && options->run.tasks.scope == TASKS_ALL)
		return fail(EINVAL, "--func-opts call-graph on every function of every task can "
				    "stall the machine; choose functions with -T");
	if (functions->has_graph_opts)
		log_note(
			"--graph-opts has no effect on the function tracer; add -t function_graph");
	*engine = (struct ftrace_config){ .tracer = FTRACE_FUNCTION,
					  .buffer_bytes = engine->buffer_bytes,
					  .call_graph = engine->call_graph };
	functions->hex_values = false;
	return 0;
}

int trace_options_parse(int argc, char **argv, struct trace_options *options)
{
	int err;

	options->run.kind = RESULT_TRACE;
	options->output.kind = RESULT_TRACE;
	err = options_parse(&trace_argp, argc, argv, options);
	if (err || options->list)
		return err;
	return choose_tracer(options);
}

void trace_options_clear(struct trace_options *options)
{
	function_options_clear(&options->functions);
	tasks_clear(&options->run.tasks);
}
