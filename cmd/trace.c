/* "ptool trace": streams the kernel's calls as they happen. */
#include <string.h>

#include "cmd/commands.h"
#include "cmd/function_options.h"
#include "cmd/list.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/render/stream/sinks.h"

enum {
	KEY_FUNC_OPTS = OPTION_KEY_FIRST,
	KEY_SLOWER,
};

struct trace {
	struct run run;
	struct output_options output;
	struct function_options functions;
	bool has_tracer;
	bool has_slower;
	uint64_t slower_ns;
	bool list;
	char *list_glob; /* or NULL */
	struct outfile *file;
};

static void trace_clear(struct trace *trace)
{
	outfile_close(trace->file);
	function_options_clear(&trace->functions);
	tasks_clear(&trace->run.tasks);
}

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
	struct trace *trace = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &trace->functions;
		state->child_inputs[1] = &trace->run;
		state->child_inputs[2] = &trace->functions.engine.buffer_bytes;
		state->child_inputs[3] = &trace->output;
		return 0;
	case 't':
		trace->has_tracer = true;
		return option_check(parse_tracer(text_trim(arg), &trace->functions.engine.tracer),
				    "-t", arg);
	case 'F':
		/* argp attaches an optional value only if it is in the same word. */
		if (!arg && state->next < state->argc && state->argv[state->next][0] != '-')
			arg = state->argv[state->next++];
		trace->list = true;
		trace->list_glob = arg;
		return 0;
	case KEY_FUNC_OPTS:
		return option_check(function_options_parse_func_opts(&trace->functions, arg),
				    "--func-opts", arg);
	case KEY_SLOWER:
		trace->has_slower = true;
		return option_check(parse_duration(arg, 0, &trace->slower_ns), "--slower", arg);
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
	.doc = "Print the kernel's calls as they happen. The formats are text and chrome.\v"
	       "Example: ptool trace -G vfs_read --slower 1ms cat /etc/hostname",
	.children = (const struct argp_child[]){ { &function_argp },
						 { &target_argp },
						 { &buffer_argp },
						 { &output_argp },
						 {} },
};

/* perf takes options that the chosen tracer has no use for, so they get a note and not an error. */
static int choose_tracer(struct trace *trace)
{
	struct function_options *functions = &trace->functions;
	struct ftrace_config *engine = &functions->engine;
	bool roots = function_options_has(functions, FILTER_GRAPH) ||
		     function_options_has(functions, FILTER_NOGRAPH);
	bool chosen = function_options_has(functions, FILTER_TRACE);

	if (engine->tracer == FTRACE_FUNCTION && trace->has_slower)
		return fail(EINVAL, "--slower needs durations, which -t function does not measure; "
				    "leave -t out");
	if (engine->tracer == FTRACE_FUNCTION && roots)
		log_note("-G and -g select function_graph, so -t function has no effect");
	if (roots || trace->has_slower)
		engine->tracer = FTRACE_GRAPH;
	else if (!trace->has_tracer && (chosen || function_options_has(functions, FILTER_NOTRACE)))
		engine->tracer = FTRACE_FUNCTION;

	if (engine->tracer == FTRACE_GRAPH) {
		if (functions->has_func_opts)
			log_note(
				"--func-opts has no effect on function_graph; use it with -T alone");
		engine->call_graph = false;
		return 0;
	}
	if (engine->call_graph && !chosen && trace->run.tasks.scope == TASKS_ALL)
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

static int create_writer(const struct trace *trace, struct sink **writer)
{
	const struct function_options *functions = &trace->functions;
	/* Under --slower the threshold prunes the trees before they get here. */
	uint64_t threshold_ns = trace->has_slower ? 0 : functions->threshold_ns;
	struct graph_layout graph = { .verbose = functions->verbose,
				      .tail = functions->tail,
				      .hex_values = functions->hex_values };
	struct function_layout flat = { .irq_info = functions->irq_info };
	struct cpuset possible, online;
	int err = cpuset_possible(&possible) ?: cpuset_online(&online);

	if (err)
		return err;
	graph.cpus = cpuset_last(&possible) + 1;
	flat.online_cpus = cpuset_count(&online);
	if (trace->output.format == FORMAT_CHROME)
		return chrome_create(trace->file, threshold_ns, writer);
	if (functions->engine.tracer == FTRACE_FUNCTION)
		return function_text_create(trace->file, &flat, writer);
	return graph_text_create(trace->file, &graph, threshold_ns, writer);
}

static int create_slower(const struct trace *trace, struct sink *writer, struct sink **slower)
{
	const struct slower_config config = {
		.threshold_ns = trace->slower_ns,
		.floor_ns = trace->functions.threshold_ns,
		.no_sleep_time = trace->functions.engine.no_sleep_time,
		.announce = trace->output.format == FORMAT_TEXT ? graph_text_announce : NULL,
	};

	return slower_create(&config, writer, slower);
}

static int run_trace(struct trace *trace)
{
	guarded(sink_destroy) struct sink *writer = NULL;
	guarded(sink_destroy) struct sink *slower = NULL;
	guarded(engine_destroy) struct engine *engine = NULL;
	struct ftrace_config *config = &trace->functions.engine;
	int err = choose_tracer(trace);

	config->task_names = true;
	config->off_cpu = trace->has_slower;
	err = err ?: outfile_open(trace->output.path, OUTFILE_STREAM, &trace->file);
	err = err ?: function_options_resolve(&trace->functions, &trace->run.tasks);
	err = err ?: create_writer(trace, &writer);
	if (!err && trace->has_slower)
		err = create_slower(trace, writer, &slower);
	err = err ?: ftrace_engine_create(config, slower ?: writer, &engine);
	err = err ?: run_engine(&trace->run, engine);
	return err ?: outfile_commit(trace->file);
}

int cmd_trace(int argc, char **argv)
{
	scoped(trace_clear) struct trace trace = {
		.run.kind = RESULT_TRACE,
		.output.allowed = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_CHROME),
	};
	int err = options_parse(&trace_argp, argc, argv, &trace);

	if (err)
		return exit_status(err);
	if (trace.list)
		return exit_status(list_functions(&trace.list_glob, trace.list_glob ? 1 : 0));
	return run_exit_status(&trace.run, run_trace(&trace));
}
