/* ptool latency: resolves what to time, picks the engine, and runs it once or repeatedly. */
#include <inttypes.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/latency_options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/bpf/lookup/lookup.h"
#include "util/expr/plan.h"
#include "util/ftrace/engine.h"
#include "util/probe/inside.h"
#include "util/sinks/sinks.h"
#include "util/uprobe/resolve.h"

struct latency {
	struct latency_options options;
	struct probe_set probes;
	struct plan *plan; /* for those probes; or NULL */
	struct output *output;
	struct inside inside; /* under ftrace; the BPF engine has its own */
	struct result merged; /* under --repeat */
};

static void latency_clear(struct latency *latency)
{
	result_clear(&latency->merged);
	inside_clear(&latency->inside);
	output_close(latency->output);
	plan_destroy(latency->plan);
	probe_set_clear(&latency->probes);
	latency_options_clear(&latency->options);
}

static int bind_expressions(struct latency *latency)
{
	struct latency_options *options = &latency->options;
	int err;

	plan_destroy(take_ptr(latency->plan));
	err = plan_create(&options->expressions, &latency->probes, &latency->plan);
	if (err || !latency->plan)
		return err;
	options->measure.plan = latency->plan;
	options->measure.by = latency->plan->grouping;
	return 0;
}

static int resolve(struct latency *latency)
{
	PROGRESS_STEP(NULL, "finding what to time");
	const struct latency_options *options = &latency->options;
	char *const *names = options->kernel_functions.items;
	size_t count = options->kernel_functions.count;
	int err = 0;

	if (count && options->use_bpf)
		err = lookup_kernel_functions_for_bpf(names, count, LATENCY_FUNCTIONS_MAX,
						      &latency->probes);
	else
		err = lookup_kernel_functions(names, count, LATENCY_FUNCTIONS_MAX,
					      &latency->probes);
	for (size_t i = 0; !err && i < options->user_functions.count; i++)
		err = resolve_user_function(options->user_functions.items[i], &options->run.tasks,
					    &latency->probes);
	if (err)
		return fail_context(err, "-T");
	for (size_t i = 0; !err && i < options->pairs.count; i++)
		err = resolve_pair(&options->pairs.items[i], &options->run.tasks, &latency->probes);
	if (err)
		return fail_context(err, "-e");
	return bind_expressions(latency);
}

/* A program can be built anew between two runs, and uprobes at its old offsets would break it. */
static int resolve_again(struct latency *latency)
{
	if (!latency->probes.files.count)
		return 0;
	probe_set_clear(&latency->probes);
	return resolve(latency);
}

static int look_inside(void *context)
{
	struct latency *latency = context;

	if (latency->options.use_bpf)
		return 0;
	return inside_find(&latency->inside, &latency->options.run.tasks, &latency->probes);
}

static int deliver(void *context, struct result *result, bool last)
{
	struct latency *latency = context;
	const struct run *run = &latency->options.run;

	if (skipped_add_all(&result->skipped, &latency->probes.skipped) ||
	    inside_describe(&latency->inside, result))
		return -ENOMEM;
	if (!latency->options.repeat)
		return output_write_result(latency->output, result, last);
	/* A signal between two runs must not add an empty one, which would fail every gate. */
	if (run->tasks.command_held && latency->merged.runs.count)
		return 0;
	if (result_merge(&latency->merged, result) || vec_push(&latency->merged.runs, *result))
		return -ENOMEM;
	*result = (struct result){};
	return 0;
}

static int run_ftrace(struct latency *latency)
{
	struct latency_options *options = &latency->options;
	const struct ftrace_config config = { .tasks = &options->run.tasks,
					      .trace = &latency->probes,
					      .buffer_bytes = options->buffer_bytes };
	guarded(sink_destroy) struct sink *sink = NULL;
	guarded(engine_destroy) struct engine *engine = NULL;
	int err;

	err = latency_sink_create(&latency->probes, &options->measure.linear, &sink);
	if (err)
		return err;
	err = ftrace_engine_create(&config, sink, &engine);
	if (err)
		return err;
	return run_engine(&options->run, engine);
}

static int run_bpf(struct latency *latency)
{
	struct latency_options *options = &latency->options;
	guarded(engine_destroy) struct engine *engine = NULL;
	int err;

	options->measure.tasks = &options->run.tasks;
	options->measure.probes = &latency->probes;
	if (options->programs.count)
		err = prog_latency_create(&options->programs, &options->measure.linear,
					  &options->run.tasks, &engine);
	else
		err = latency_engine_create(&options->measure, &engine);
	if (err)
		return err;
	return run_engine(&options->run, engine);
}

/*
 * After ftrace has failed with err: moves the run to BPF, and says so. If BPF cannot help, the
 * error and its message stay.
 */
static int move_to_bpf(struct latency_options *options, int err)
{
	autofree char *message = strdup(error_message());

	/* Memory for a buffer that the user has sized is theirs to find. */
	if (!message || (err == -ENOMEM && options->buffer_bytes))
		return err;
	if (!ftrace_was_unavailable(err))
		return err;
	if (latency_engine_check())
		return fail(-err, "%s", message);
	log_note("%.*s; using BPF instead", error_cause_length(message), message);
	options->use_bpf = true;
	return 0;
}

static int run_once(struct latency *latency)
{
	struct latency_options *options = &latency->options;
	int err;

	if (options->use_bpf || options->programs.count)
		return run_bpf(latency);
	err = run_ftrace(latency);
	if (!err || options->run.prepared || options->run.command_failed)
		return err;
	err = move_to_bpf(options, err);
	if (err)
		return err;
	return run_bpf(latency);
}

/* ftrace's list of functions needs root, and BPF can look a plain name up without it. */
static int resolve_for_any_engine(struct latency *latency)
{
	struct latency_options *options = &latency->options;
	int err = resolve(latency);

	if (!err || options->use_bpf)
		return err;
	err = move_to_bpf(options, err);
	if (err)
		return err;
	probe_set_clear(&latency->probes);
	return resolve(latency);
}

/* The status is that of the first run that failed. */
static int run_repeatedly(struct latency *latency)
{
	struct run *run = &latency->options.run;
	int err = 0, status = 0, write_err;

	while (!err && !run->interrupted && !*run->cut_short.text &&
	       latency->merged.runs.count < latency->options.repeat) {
		if (latency->merged.runs.count)
			err = resolve_again(latency);
		if (!err)
			err = run_once(latency);
		if (!status)
			status = run->status;
	}
	if (err && !latency->merged.runs.count)
		return err;
	if (err || run->interrupted)
		log_note("interrupted: the result holds %zu of %" PRIu64 " runs%s",
			 latency->merged.runs.count, latency->options.repeat,
			 err || run->tasks.command_held ? "" : ", and the last ended early");
	if (err)
		snprintf(latency->merged.cut_short.text, sizeof(latency->merged.cut_short.text),
			 "run %zu failed: %.*s", latency->merged.runs.count + 1,
			 error_cause_length(error_message()), error_message());
	else
		run->status = status;
	write_err = output_write_result(latency->output, &latency->merged, true);
	if (write_err)
		return write_err;
	return err;
}

static int measure(struct latency *latency)
{
	struct latency_options *options = &latency->options;
	const struct output_config output = {
		.kind = RESULT_LATENCY,
		.format = options->output.format,
		.path = options->output.path,
		.intervals = options->measure.intervals,
		.why = options->measure.why,
		.slower = options->measure.slower_ns != 0,
		.style = { .nanoseconds = options->nanoseconds,
			   .hide_empty = options->hide_empty,
			   .top = options->top,
			   .top_chosen = options->top_chosen },
	};
	int err;

	/* Say this before names are resolved: their errors would suggest the wrong remedy. */
	if (options->use_bpf && !latency_engine_is_built())
		return latency_engine_check();
	options->run.starting = look_inside;
	options->run.deliver = deliver;
	options->run.context = latency;
	err = output_open(&output, &latency->output);
	if (err)
		return err;
	options->measure.slower_sink = output_slower_sink(latency->output);
	err = resolve_for_any_engine(latency);
	if (err)
		return err;
	if (options->repeat)
		return run_repeatedly(latency);
	return run_once(latency);
}

int cmd_latency(int argc, char **argv)
{
	scoped(latency_clear) struct latency latency = {};
	int err = latency_options_parse(argc, argv, &latency.options);

	if (!err)
		err = measure(&latency);
	return run_exit_status(&latency.options.run, err);
}
