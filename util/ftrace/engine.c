#include "util/ftrace/engine.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/interrupt.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/progress.h"
#include "util/ftrace/attach.h"
#include "util/ftrace/session/setup.h"

/* A filling buffer wakes ptool. Otherwise it looks seldom, since each look is an event. */
#define PROMPT_POLL_MS 100
#define IDLE_POLL_MS 1000
/* How often the records that were read are compared with those that the kernel gave out. */
#define COUNT_PERIOD_NS NS_PER_SEC
/* How long a decoder that is behind may keep the run loop from its signals and deadlines. */
#define POLL_WORK_NS (50 * NS_PER_MS)
#define SNAPSHOT_WORK_NS NS_PER_SEC

static struct ftrace_engine *ftrace_of(struct engine *engine)
{
	return container_of(engine, struct ftrace_engine, engine);
}

static void choose_period(struct ftrace_engine *ftrace)
{
	bool prompt = ftrace->sink->ops->flush || buffers_await_cpus(ftrace->buffers);

	if (ftrace->behind)
		ftrace->engine.poll_ms = 0;
	else
		ftrace->engine.poll_ms = prompt ? PROMPT_POLL_MS : IDLE_POLL_MS;
}

static int ftrace_prepare(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	int err = ftrace_attach(ftrace);

	if (!err && ftrace->names)
		err = buffers_wake_also(ftrace->buffers, kernel_names_fd(ftrace->names));
	if (err) {
		ftrace_detach(ftrace, false);
		return err;
	}
	engine->wake_fd = buffers_wake_fd(ftrace->buffers);
	choose_period(ftrace);
	filters_note_cost(&ftrace->config);
	return 0;
}

static int flush(struct sink *sink)
{
	return sink->ops->flush ? sink->ops->flush(sink) : 0;
}

static int start_recording(struct ftrace_engine *ftrace)
{
	const struct session *session = &ftrace->session;
	int err = switches_start(ftrace->switches);

	if (err)
		return err;
	err = session_set(session, "tracing_on", "1");
	if (err)
		return err;
	err = switches_add_tracefs(ftrace->switches, SWITCH_SETTING, session->folder, "tracing_on");
	if (err)
		return err;
	err = task_filter_start(session, &ftrace->ids, ftrace->decoder);
	if (err)
		return err;
	return switches_poll(ftrace->switches);
}

/* Sets polled_ns to now, and tells the decoder of the modules that have come and gone by then. */
static int catch_up(struct ftrace_engine *ftrace)
{
	uint64_t now, monotonic_ns;
	int err = buffers_now(ftrace->buffers, &now);

	if (err)
		return err;
	monotonic_ns = clock_now_ns();
	ftrace->polled_ns = now;
	err = ftrace->names ? kernel_names_update(ftrace->names) : 0;
	if (!err)
		decoder_sync(ftrace->decoder, now, monotonic_ns);
	return err;
}

static int ftrace_start(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	uint64_t now;
	int err = buffers_now(ftrace->buffers, &now);

	if (err)
		return err;
	decoder_start(ftrace->decoder, now);
	ftrace->usual_nice = getpriority(PRIO_PROCESS, 0);
	ftrace->boosted = setpriority(PRIO_PROCESS, 0, READER_NICE) == 0;
	ftrace->polled_ns = ftrace->counted_ns = now;
	err = start_recording(ftrace);
	if (!err)
		err = buffers_now(ftrace->buffers, &now);
	decoder_listed(ftrace->decoder, now);
	if (!err && ftrace->sink->ops->begin)
		err = ftrace->sink->ops->begin(ftrace->sink);
	if (err)
		return err;
	return flush(ftrace->sink);
}

/* A record goes to just one reader, so whoever else reads the buffer takes calls from the run. */
static int check_records(struct ftrace_engine *ftrace)
{
	bool alone;
	int err = buffers_read_alone(ftrace->buffers, &alone);

	ftrace->counted_ns = ftrace->polled_ns;
	if (!err && !alone)
		engine_cut_short(&ftrace->engine,
				 "someone else took records from %s during the run",
				 ftrace->pipe_path.text);
	return err;
}

static int check_undisturbed(struct ftrace_engine *ftrace)
{
	int err = switches_verify(ftrace->switches);

	if (err)
		return err;
	return check_records(ftrace);
}

/* Decodes the records up to until_ns, or as many as it can in work_ns. */
static int drain(struct ftrace_engine *ftrace, uint64_t until_ns, uint64_t work_ns)
{
	int err = buffers_drain(ftrace->buffers, (struct drain_goal){ until_ns, work_ns },
				&decoder_reader, ftrace->decoder, &ftrace->drained_ns);

	if (err)
		return err;
	ftrace->behind = ftrace->drained_ns < until_ns;
	return decoder_sweep(ftrace->decoder, MIN(ftrace->drained_ns, ftrace->polled_ns));
}

static int poll_for(struct ftrace_engine *ftrace, uint64_t work_ns)
{
	int err = switches_poll(ftrace->switches);

	if (err || *ftrace->engine.cut_short.text)
		return err;
	readers_acknowledge(ftrace->readers);
	err = catch_up(ftrace);
	if (err)
		return err;
	err = drain(ftrace, ftrace->polled_ns, work_ns);
	if (err)
		return err;
	if (ftrace->polled_ns - ftrace->counted_ns >= COUNT_PERIOD_NS)
		err = check_records(ftrace);
	if (err)
		return err;
	choose_period(ftrace);
	return flush(ftrace->sink);
}

static int ftrace_poll(struct engine *engine)
{
	return poll_for(ftrace_of(engine), POLL_WORK_NS);
}

/* Takes the last pages out of the kernel. If they are many, most wait for the last snapshot. */
static int release_buffers(struct ftrace_engine *ftrace)
{
	bool released = false;
	int err = session_set(&ftrace->session, "tracing_on", "0");

	if (err)
		return err;
	readers_stop(take_ptr(ftrace->readers));
	/* What cut the run short may have been a change to a clock that counts no time. */
	err = catch_up(ftrace);
	if (err && !*ftrace->engine.cut_short.text)
		return err;
	err = buffers_count_lost(ftrace->buffers, &ftrace->lost);
	while (!err && !released) {
		err = drain(ftrace, UINT64_MAX, SNAPSHOT_WORK_NS);
		if (!err)
			err = buffers_release(ftrace->buffers, &released);
	}
	if (err)
		return err;
	return check_records(ftrace);
}

static int ftrace_stop(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	int err = switches_verify(ftrace->switches);

	if (!err)
		err = release_buffers(ftrace);
	ftrace_detach(ftrace, !err);
	if (err)
		return err;
	return flush(ftrace->sink);
}

static int decode_rest(struct ftrace_engine *ftrace)
{
	uint64_t total = buffers_waiting(ftrace->buffers);
	struct progress progress = { .total = total };
	PROGRESS_STEP_IF(ftrace->behind, &progress, "decoding the last records; Ctrl-C drops them");
	int err = 0;

	while (!err && ftrace->behind) {
		uint64_t done = total - buffers_waiting(ftrace->buffers);

		if (interrupt_is_pending()) {
			engine_cut_short(
				&ftrace->engine,
				"a signal came while %s of records still waited for decoding",
				format_size((total - done) >> 10 << 10).text);
			return 0;
		}
		progress_set(&progress, done);
		err = drain(ftrace, UINT64_MAX, POLL_WORK_NS);
		if (!err)
			err = flush(ftrace->sink);
	}
	if (err)
		return err;
	return check_records(ftrace);
}

static int conclude(struct ftrace_engine *ftrace)
{
	/* A signal that has come already was meant to end the run; timeout(1) sends it twice. */
	int earlier_signal = interrupt_postpone();
	int err = decode_rest(ftrace);

	if (earlier_signal)
		raise(earlier_signal);
	if (err)
		return err;
	err = decoder_finish(ftrace->decoder, MIN(ftrace->drained_ns, ftrace->polled_ns));
	if (err)
		return err;
	return flush(ftrace->sink);
}

static int end_interval(struct ftrace_engine *ftrace)
{
	int err = poll_for(ftrace, SNAPSHOT_WORK_NS);

	if (err)
		return err;
	if (ftrace->behind && !ftrace->lag_noted)
		log_note("decoding is behind, so calls are counted in later intervals than their "
			 "own; trace less, or use latency -b");
	ftrace->lag_noted |= ftrace->behind;
	err = check_undisturbed(ftrace);
	if (err)
		return err;
	return buffers_count_lost(ftrace->buffers, &ftrace->lost);
}

static void report_loss(const struct ftrace_engine *ftrace, uint64_t lost)
{
	autofree char *refusal = buffers_take_refusal(ftrace->buffers);

	if (refusal)
		log_note("lost %" PRIu64 " events, so calls are missing: %s", lost, refusal);
	else
		log_note("lost %" PRIu64
			 " events, so calls are missing; give -m more than %s, or trace less",
			 lost, format_size(ftrace->session.buffer_bytes).text);
}

static void report_gaps(const struct ftrace_engine *ftrace, uint64_t lost, bool last)
{
	uint64_t too_deep = decoder_too_deep(ftrace->decoder);

	if (lost)
		report_loss(ftrace, lost);
	if (last && too_deep)
		log_note(
			"%" PRIu64
			" calls were nested deeper than the kernel can trace, and are missing; their time counts as their callers'",
			too_deep);
	if (last && decoder_changed_ids(ftrace->decoder))
		log_note(
			"a thread called execve, which changed its id, so its calls until its next "
			"task switch may be missing; -a sees them, as does latency -b");
}

static void add_skipped(const struct ftrace_engine *ftrace, struct result *result)
{
	uint64_t skipped = buffers_count_skipped(ftrace->buffers);

	result->lost_events += skipped;
	if (skipped)
		log_note("lost %" PRIu64
			 " events, so calls are missing: the kernel passed over them "
			 "while a CPU was stalled; measure again, or use latency -b",
			 skipped);
}

static int ftrace_snapshot(struct engine *engine, struct result *result, bool last)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	struct sink *sink = ftrace->sink;
	int err = last ? conclude(ftrace) : end_interval(ftrace);

	if (err)
		return err;
	result_set_engine(result, "ftrace");
	result->lost_events = ftrace->lost - ftrace->lost_reported;
	ftrace->lost_reported = ftrace->lost;
	report_gaps(ftrace, result->lost_events, last);
	result->lost_events += decoder_too_deep(ftrace->decoder) - ftrace->too_deep_reported;
	ftrace->too_deep_reported = decoder_too_deep(ftrace->decoder);
	if (last)
		add_skipped(ftrace, result);
	return sink->ops->snapshot ? sink->ops->snapshot(sink, result, last) : 0;
}

static void ftrace_destroy(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);

	ftrace_detach(ftrace, false);
	decoder_destroy(ftrace->decoder);
	global_ids_clear(&ftrace->ids);
	kernel_names_destroy(ftrace->names);
	prototypes_clear(&ftrace->prototypes);
	probe_set_clear(&ftrace->execve);
	free(ftrace->cgroup_path);
	free(ftrace);
}

static const struct engine_ops ftrace_ops = {
	.prepare = ftrace_prepare,
	.start = ftrace_start,
	.poll = ftrace_poll,
	.stop = ftrace_stop,
	.snapshot = ftrace_snapshot,
	.destroy = ftrace_destroy,
};

int ftrace_engine_create(const struct ftrace_config *config, struct sink *sink,
			 struct engine **engine)
{
	struct ftrace_engine *ftrace = calloc(1, sizeof(*ftrace));

	if (!ftrace)
		return fail_nomem();
	ftrace->engine =
		(struct engine){ .ops = &ftrace_ops, .wake_fd = -1, .alarm_fd = -1, .poll_ms = -1 };
	ftrace->config = *config;
	ftrace->sink = sink;
	*engine = &ftrace->engine;
	return 0;
}

bool ftrace_was_unavailable(int err)
{
	switch (-err) {
	case EBUSY: /* someone else has what the run needs */
	case EOPNOTSUPP: /* this kernel or pid namespace rules it out */
	case EPERM:
	case EACCES:
	case EROFS: /* /run or tracefs */
	case ENOSPC: /* for the journal */
	case ENOMEM: /* for the buffer */
	case EAGAIN: /* no threads can be started */
		return true;
	default:
		return false;
	}
}

int ftrace_check(void)
{
	return session_check(&(struct ftrace_config){ .tracer = FTRACE_GRAPH });
}
