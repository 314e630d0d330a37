/* ptool latency: resolves what to time, picks the engine, and runs it once or repeatedly. */
#include <inttypes.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/latency_options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/ftrace/engine.h"
#include "util/model/series.h"
#include "util/probe/resolve.h"
#include "util/render/writer.h"
#include "util/stats/latency_sink.h"
#include "util/uprobe/resolve.h"

struct session {
	struct latency_options options;
	struct probe_set probes;
	struct writer *writer;
	struct result merged; /* under --repeat */
};

static void session_clear(struct session *session)
{
	result_clear(&session->merged);
	writer_close(session->writer);
	probe_set_clear(&session->probes);
	latency_options_clear(&session->options);
}

static int resolve(struct session *session)
{
	const struct latency_options *options = &session->options;
	char *const *names = options->kernel_functions.items;
	size_t count = options->kernel_functions.count;
	int err = 0;

	if (count && options->use_bpf)
		err = latency_resolve(names, count, &session->probes);
	else
		err = resolve_kernel_functions(names, count, LATENCY_FUNCTIONS_MAX,
					       &session->probes);
	vec_for_each(spec, &options->user_functions)
		err = err ?: resolve_user_function(*spec, &options->run.tasks, &session->probes);
	if (err)
		return fail_context(err, "-T");
	err = options->events ? resolve_event_pair(options->events, &session->probes) : 0;
	return err ? fail_context(err, "-e") : 0;
}

/* A program can be built anew between two runs, and uprobes at its old offsets would break it. */
static int resolve_again(struct session *session)
{
	if (!session->options.user_functions.count)
		return 0;
	probe_set_clear(&session->probes);
	return resolve(session);
}

static int deliver(void *context, struct result *result, bool last)
{
	struct session *session = context;
	const struct run *run = &session->options.run;

	if (skipped_add_all(&result->skipped, &session->probes.skipped))
		return -ENOMEM;
	if (!session->options.repeat)
		return writer_write(session->writer, result, last);
	/* A signal between two runs must not add an empty one, which would fail every gate. */
	if (run->tasks.command_held && session->merged.runs.count)
		return 0;
	if (result_merge(&session->merged, result) || vec_push(&session->merged.runs, *result))
		return -ENOMEM;
	*result = (struct result){};
	return 0;
}

static int run_ftrace(struct session *session)
{
	struct latency_options *options = &session->options;
	const struct ftrace_config config = { .tasks = &options->run.tasks,
					      .trace = &session->probes,
					      .buffer_bytes = options->buffer_bytes };
	guarded(sink_destroy) struct sink *sink = NULL;
	guarded(engine_destroy) struct engine *engine = NULL;

	return latency_sink_create(&session->probes, &options->measure.linear, &sink) ?:
	       ftrace_engine_create(&config, sink, &engine) ?: run_engine(&options->run, engine);
}

static int run_bpf(struct session *session)
{
	struct latency_options *options = &session->options;
	guarded(engine_destroy) struct engine *engine = NULL;
	int err;

	options->measure.tasks = &options->run.tasks;
	options->measure.probes = &session->probes;
	if (options->programs.count)
		err = prog_latency_create(&options->programs, &options->measure.linear,
					  &options->run.tasks, &engine);
	else
		err = latency_engine_create(&options->measure, &engine);
	return err ?: run_engine(&options->run, engine);
}

static int run_once(struct session *session)
{
	struct latency_options *options = &session->options;
	int err;

	if (options->use_bpf || options->programs.count)
		return run_bpf(session);
	err = run_ftrace(session);
	if (options->run.prepared || (err != -EBUSY && err != -EOPNOTSUPP) ||
	    !latency_engine_is_built())
		return err;
	/* The message is "CAUSE; REMEDY", and this is the remedy. */
	log_note("%.*s; using BPF instead", (int)strcspn(error_message(), ";"), error_message());
	options->use_bpf = true;
	return run_bpf(session);
}

/* The status is that of the first run that failed. */
static int run_repeatedly(struct session *session)
{
	struct run *run = &session->options.run;
	int err = 0, status = 0;

	while (!err && !run->interrupted && session->merged.runs.count < session->options.repeat) {
		err = session->merged.runs.count ? resolve_again(session) : 0;
		err = err ?: run_once(session);
		status = status ?: run->status;
	}
	if (err && !session->merged.runs.count)
		return err;
	if (err || run->interrupted)
		log_note("interrupted: the result holds %zu of %" PRIu64 " runs%s",
			 session->merged.runs.count, session->options.repeat,
			 err || run->tasks.command_held ? "" : ", and the last was cut short");
	run->status = err ? run->status : status;
	return writer_write(session->writer, &session->merged, true) ?: err;
}

static int latency(struct session *session)
{
	struct latency_options *options = &session->options;
	const struct writer_options output = {
		.format = options->output.format,
		.path = options->output.path,
		.intervals = options->measure.intervals,
		.nanoseconds = options->nanoseconds,
		.hide_empty = options->hide_empty,
	};

	/* Before the names, whose errors would send the user after the wrong remedy. */
	if (options->use_bpf && !latency_engine_is_built())
		return latency_feature_check(FEATURE_FENTRY);
	options->run.deliver = deliver;
	options->run.context = session;
	return writer_open(&output, &session->writer) ?: resolve(session) ?:
	       options->repeat ? run_repeatedly(session) : run_once(session);
}

int cmd_latency(int argc, char **argv)
{
	scoped(session_clear) struct session session = {};
	int err = latency_options_parse(argc, argv, &session.options) ?: latency(&session);

	return run_exit_status(&session.options.run, err);
}
