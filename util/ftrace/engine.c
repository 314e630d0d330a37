#include "util/ftrace/engine.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/ftrace/session/buffers.h"
#include "util/ftrace/session/neighbours.h"
#include "util/ftrace/session/setup.h"
#include "util/ftrace/session/targets.h"
#include "util/state/tracefs.h"
#include "util/sys/thread.h"

/* A filling buffer wakes the reader. Otherwise it looks seldom, since each look is an event. */
#define PROMPT_POLL_MS 100
#define IDLE_POLL_MS 1000
/* How often the records that were read are compared with those that the kernel gave out. */
#define COUNT_PERIOD_NS NS_PER_SEC
/* The reader must get a CPU even when it shares one with hundreds of busy threads. */
#define READER_NICE (-20)

struct ftrace_engine {
	struct engine engine;
	struct ftrace_config config;
	struct sink *sink;
	struct session session;
	struct global_ids ids;
	struct switches *switches; /* from prepare to stop */
	struct buffers *buffers; /* from prepare to stop */
	struct decoder *decoder;
	struct prototypes prototypes;
	struct probe_set execve;
	char *cgroup_path;
	struct kernel_names *names; /* or NULL */
	bool boosted;
	int usual_nice;
	uint64_t lost, lost_reported, too_deep_reported;
	uint64_t polled_ns; /* on the records' clock, as is the next */
	uint64_t counted_ns; /* when check_records() last ran */
};

static struct ftrace_engine *ftrace_of(struct engine *engine)
{
	return container_of(engine, struct ftrace_engine, engine);
}

/* Leaves the kernel as it was. The decoder stays, since the sink may point to its functions. */
static void detach(struct ftrace_engine *ftrace)
{
	ftrace->engine.wake_fd = -1;
	switches_forget(ftrace->switches);
	buffers_close(take_ptr(ftrace->buffers));
	session_close(&ftrace->session);
	switches_close(take_ptr(ftrace->switches));
	if (ftrace->boosted)
		setpriority(PRIO_PROCESS, 0, ftrace->usual_nice);
	ftrace->boosted = false;
}

static int create_decoder(struct ftrace_engine *ftrace)
{
	const struct ftrace_config *config = &ftrace->config;
	struct decoder_config decoding = {
		.ftrace = config,
		.layout = &ftrace->session.layout,
		.sink = ftrace->sink,
		.own_tid = ftrace->ids.own,
		.describe = config->task_names || config->cgroup_path ? identity_describe : NULL,
		.cgroup_of = thread_cgroup,
	};
	int err = 0;

	if (!probes_given(config->trace) || config->tracer == FTRACE_FUNCTION || config->retaddr)
		err = kernel_names_create(&ftrace->names);
	if (err)
		return err;
	decoding.names = ftrace->names;
	if (config->args) {
		err = prototypes_load(&ftrace->prototypes);
		if (err)
			return err;
		decoding.prototypes = &ftrace->prototypes;
	}
	return decoder_create(&decoding, &ftrace->decoder);
}

static void choose_period(struct ftrace_engine *ftrace)
{
	bool prompt = ftrace->sink->ops->flush || buffers_await_cpus(ftrace->buffers);

	ftrace->engine.poll_ms = prompt ? PROMPT_POLL_MS : IDLE_POLL_MS;
}

static int attach(struct ftrace_engine *ftrace)
{
	struct session *session = &ftrace->session;
	int err = task_filter_check(ftrace->config.tasks);

	if (err)
		return err;
	err = task_filter_find_cgroup(ftrace->config.tasks, &ftrace->cgroup_path);
	if (err)
		return err;
	ftrace->config.cgroup_path = ftrace->cgroup_path;
	err = filters_find_execve(&ftrace->config, &ftrace->execve);
	if (err)
		return err;
	ftrace->config.execve = &ftrace->execve;
	ftrace->config.skewed = buffers_local_clock_is_skewed();
	ftrace->config.monotonic |= ftrace->config.skewed;
	err = session_open(session, &ftrace->config);
	if (err)
		return err;
	err = identity_find(session, &ftrace->ids);
	if (err)
		return err;
	err = create_decoder(ftrace);
	if (err)
		return err;
	err = task_filter_set(session, &ftrace->ids);
	if (err)
		return err;
	err = session_attach(session);
	if (err)
		return err;
	err = filters_record_own_work(session, &ftrace->ids);
	if (err)
		return err;
	descriptors_raise_limit();
	err = switches_open(&ftrace->engine, &ftrace->switches);
	if (err)
		return err;
	err = neighbours_watch(ftrace->switches, session);
	if (err)
		return err;
	return buffers_open(session->folder, &session->layout, &ftrace->buffers);
}

static int ftrace_prepare(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	int err = attach(ftrace);

	if (!err && ftrace->names)
		err = buffers_wake_also(ftrace->buffers, kernel_names_fd(ftrace->names));
	if (err) {
		detach(ftrace);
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
		engine_cut_short(
			&ftrace->engine, "someone else took records from %s during the run",
			tracefs_path(session_file(&ftrace->session, "trace_pipe").name).text);
	return err;
}

static int check_undisturbed(struct ftrace_engine *ftrace)
{
	int err = switches_verify(ftrace->switches);

	if (err)
		return err;
	return check_records(ftrace);
}

static int ftrace_poll(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	uint64_t now;
	int err = switches_poll(ftrace->switches);

	if (err || *engine->cut_short.text)
		return err;
	err = catch_up(ftrace);
	if (err)
		return err;
	now = ftrace->polled_ns;
	if (now - ftrace->counted_ns >= COUNT_PERIOD_NS)
		err = check_records(ftrace);
	if (err)
		return err;
	err = buffers_drain(ftrace->buffers, now, &decoder_reader, ftrace->decoder);
	if (err)
		return err;
	err = decoder_sweep(ftrace->decoder, now);
	if (err)
		return err;
	choose_period(ftrace);
	return flush(ftrace->sink);
}

static int drain_to_end(struct ftrace_engine *ftrace)
{
	int err = session_set(&ftrace->session, "tracing_on", "0");

	if (err)
		return err;
	/* What cut the run short may have been a change to a clock that counts no time. */
	err = catch_up(ftrace);
	if (err && !*ftrace->engine.cut_short.text)
		return err;
	err = buffers_drain(ftrace->buffers, UINT64_MAX, &decoder_reader, ftrace->decoder);
	if (err)
		return err;
	err = check_records(ftrace);
	if (err)
		return err;
	err = buffers_count_lost(ftrace->buffers, &ftrace->lost);
	if (err)
		return err;
	return decoder_finish(ftrace->decoder, ftrace->polled_ns);
}

static int ftrace_stop(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	int err = switches_verify(ftrace->switches);

	if (!err)
		err = drain_to_end(ftrace);
	detach(ftrace);
	if (err)
		return err;
	return flush(ftrace->sink);
}

static void report_gaps(const struct ftrace_engine *ftrace, uint64_t lost, bool last)
{
	uint64_t too_deep = decoder_too_deep(ftrace->decoder);

	if (lost)
		log_note("lost %" PRIu64
			 " events, so calls are missing; give -m more than %s, or trace less",
			 lost, format_size(ftrace->session.buffer_bytes).text);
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

static int ftrace_snapshot(struct engine *engine, struct result *result, bool last)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);
	struct sink *sink = ftrace->sink;
	int err;

	if (ftrace->buffers) {
		err = ftrace_poll(engine);
		if (err)
			return err;
		err = check_undisturbed(ftrace);
		if (err)
			return err;
		err = buffers_count_lost(ftrace->buffers, &ftrace->lost);
		if (err)
			return err;
	}
	result_set_engine(result, "ftrace");
	result->lost_events = ftrace->lost - ftrace->lost_reported;
	ftrace->lost_reported = ftrace->lost;
	report_gaps(ftrace, result->lost_events, last);
	result->lost_events += decoder_too_deep(ftrace->decoder) - ftrace->too_deep_reported;
	ftrace->too_deep_reported = decoder_too_deep(ftrace->decoder);
	return sink->ops->snapshot ? sink->ops->snapshot(sink, result, last) : 0;
}

static void ftrace_destroy(struct engine *engine)
{
	struct ftrace_engine *ftrace = ftrace_of(engine);

	detach(ftrace);
	decoder_destroy(ftrace->decoder);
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
		return true;
	default:
		return false;
	}
}

int ftrace_check(void)
{
	return session_check(&(struct ftrace_config){ .tracer = FTRACE_GRAPH });
}
