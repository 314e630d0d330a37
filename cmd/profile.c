/* ptool profile: the time spent in each kernel function, or the counters of BPF programs. */
#include <inttypes.h>

#include "cmd/commands.h"
#include "cmd/profile_options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/sinks/sinks.h"
#include "util/stats/stats.h"

struct profile {
	struct profile_options options;
	struct output *output;
};

static void profile_clear(struct profile *profile)
{
	output_close(profile->output);
	profile_options_clear(&profile->options);
}

static int open_output(struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	const struct output_config config = { .kind = options->run.kind,
					      .format = options->output.format,
					      .path = options->output.path,
					      .style.sorted_by = options->order };

	return output_open(&config, &profile->output);
}

/* These are notes, so that the table stays as scripts written for perf expect it. */
static void note_what_times_lack(const struct result *result)
{
	struct untimed_calls untimed = untimed_calls_of(result);

	if (result->tracer_cost_ns)
		log_note("tracing cost about %s per call, which inflates small functions and their "
			 "callers",
			 format_duration(result->tracer_cost_ns).text);
	if (untimed.missed)
		log_note("calls that were missed, and are not in the times: %" PRIu64,
			 untimed.missed);
	if (untimed.most_unfinished)
		log_note("calls that never returned, and are not in the times: %" PRIu64
			 ", such as %s",
			 untimed.unfinished, untimed.most_unfinished->name);
	if (!result->series.count)
		log_note("no call matched; check the functions and the tasks that were chosen");
}

static int deliver_functions(void *context, struct result *result, bool last)
{
	const struct profile *profile = context;
	int err;

	if (result->series.count && ftrace_measure_cost(&result->tracer_cost_ns))
		log_note("cannot measure what tracing costs per call: %s", error_message());
	sort_series(result, profile->options.order);
	err = output_write_result(profile->output, result, last);
	if (err)
		return err;
	note_what_times_lack(result);
	return 0;
}

static int profile_functions(struct profile *profile)
{
	struct profile_options *options = &profile->options;
	struct ftrace_config *config = &options->functions.engine;
	const struct function_table_config table = {
		.threshold_ns = options->functions.threshold_ns,
		.no_sleep_time = config->no_sleep_time,
		.stacks = renderer_find(RESULT_PROFILE, options->output.format)->needs_stacks,
	};
	guarded(sink_destroy) struct sink *sink = NULL;
	guarded(engine_destroy) struct engine *engine = NULL;
	int err;

	config->task_names = table.stacks;
	/* Beside every function, all switches cost little, and they show each wait for ptool. */
	config->off_cpu =
		table.no_sleep_time || !function_options_has(&options->functions, FILTER_TRACE);
	options->run.deliver = deliver_functions;
	err = open_output(profile);
	if (err)
		return err;
	err = function_options_resolve(&options->functions, &options->run.tasks);
	if (err)
		return err;
	err = function_table_create(&table, &sink);
	if (err)
		return err;
	err = ftrace_engine_create(config, sink, &engine);
	if (err)
		return err;
	return run_engine(&options->run, engine);
}

static int deliver_programs(void *context, struct result *result, bool last)
{
	const struct profile *profile = context;

	return output_write_result(profile->output, result, last);
}

static int profile_programs(struct profile *profile)
{
	struct profile_options *options = &profile->options;
	guarded(engine_destroy) struct engine *engine = NULL;
	int err;

	options->run.deliver = deliver_programs;
	err = prog_profile_create(&options->programs, &options->metrics, &options->run.tasks,
				  &engine);
	if (err)
		return err;
	err = open_output(profile);
	if (err)
		return err;
	return run_engine(&options->run, engine);
}

int cmd_profile(int argc, char **argv)
{
	scoped(profile_clear) struct profile profile = { .options.run.context = &profile };
	int err = profile_options_parse(argc, argv, &profile.options);

	if (err)
		return exit_status(err);
	if (profile.options.run.kind == RESULT_PROG_PROFILE)
		err = profile_programs(&profile);
	else
		err = profile_functions(&profile);
	return run_exit_status(&profile.options.run, err);
}
