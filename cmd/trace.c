/* ptool trace: streams the kernel's calls as they happen. */
#include "cmd/commands.h"
#include "cmd/trace_options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/sinks/sinks.h"

static int create_writer(const struct trace_options *options, struct output *output,
			 struct sink **writer)
{
	const struct function_options *functions = &options->functions;
	struct trace_style style = {
		.flat = functions->engine.tracer == FTRACE_FUNCTION,
		.function = { .irq_info = functions->irq_info },
		.graph = { .verbose = functions->verbose,
			   .tail = functions->tail,
			   .hex_values = functions->hex_values },
		/* Under --slower, the trees are pruned before the writer gets them. */
		.threshold_ns = options->has_slower ? 0 : functions->threshold_ns,
	};
	struct cpuset possible, online;
	int err;

	err = cpuset_possible(&possible);
	if (err)
		return err;
	err = cpuset_online(&online);
	if (err)
		return err;
	style.graph.cpus = cpuset_last(&possible) + 1;
	style.function.online_cpus = cpuset_count(&online);
	return output_create_sink(output, &style, writer);
}

static int create_slower(const struct trace_options *options, struct sink *writer,
			 struct sink **slower)
{
	const struct slower_config config = {
		.threshold_ns = options->slower_ns,
		.floor_ns = options->functions.threshold_ns,
		.no_sleep_time = options->functions.engine.no_sleep_time,
		.take_tree = renderer_find(RESULT_TRACE, options->output.format)->take_tree,
	};

	return slower_create(&config, writer, slower);
}

/* Under -T the run's own records are too far apart to tell what tracing a call costs. */
static int measure_cost(struct ftrace_config *config)
{
	int err = probes_given(config->trace) ? ftrace_measure_cost(&config->call_cost_ns) : 0;

	if (err != -EAGAIN)
		return err;
	log_note("--slower judges calls with the cost of tracing in them, since %s",
		 error_message());
	return 0;
}

static int trace(struct trace_options *options)
{
	const struct output_config to = { RESULT_TRACE, options->output.format,
					  options->output.path };
	struct ftrace_config *config = &options->functions.engine;
	guarded(output_close) struct output *output = NULL;
	guarded(sink_destroy) struct sink *writer = NULL;
	guarded(sink_destroy) struct sink *slower = NULL;
	guarded(engine_destroy) struct engine *engine = NULL;
	int err;

	config->task_names = true;
	config->monotonic = true;
	config->off_cpu = config->wakers = config->tracing_cost = options->has_slower;
	err = output_open(&to, &output);
	if (err)
		return err;
	err = function_options_resolve(&options->functions, &options->run.tasks);
	if (err)
		return err;
	err = create_writer(options, output, &writer);
	if (err)
		return err;
	if (options->has_slower) {
		err = measure_cost(config);
		if (err)
			return err;
		err = create_slower(options, writer, &slower);
		if (err)
			return err;
	}
	err = ftrace_engine_create(config, slower ?: writer, &engine);
	if (err)
		return err;
	err = run_engine(&options->run, engine);
	if (err)
		return err;
	return output_end_stream(output, &options->run.cut_short);
}

int cmd_trace(int argc, char **argv)
{
	scoped(trace_options_clear) struct trace_options options = {};
	int err = trace_options_parse(argc, argv, &options);

	if (err)
		return exit_status(err);
	if (options.list)
		return exit_status(list_functions(&options.list_glob, options.list_glob ? 1 : 0));
	err = trace(&options);
	return run_exit_status(&options.run, err);
}
