#include "util/run/run.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/run/signals.h"
#include "util/run/watch.h"

#define NEVER UINT64_MAX

struct loop {
	struct run *run;
	struct engine *engine;
	struct workload workload;
	struct watch watch;
	int signal_fd;
	struct taken_signal signal; /* the one that ended the run, if any */
	bool over; /* the command or the listed tasks have exited */
	const char *unmeasured; /* why the run was over before it began; or NULL */
	uint64_t started_ns;
	uint64_t snapshot_ns;
	uint64_t intervals;
};

static void loop_clear(struct loop *loop)
{
	workload_clear(&loop->workload);
	watch_clear(&loop->watch);
	close_fd(&loop->signal_fd);
}

static bool loop_ended(const struct loop *loop)
{
	return loop->signal.number || loop->over || *loop->engine->cut_short.text;
}

static void take_signals(struct loop *loop)
{
	struct taken_signal signal;

	while ((signal = signals_next(loop->signal_fd)).number) {
		if (signal.number != SIGCHLD)
			loop->signal = signal;
		else if (loop->workload.pid && workload_reap(&loop->workload))
			loop->over = true;
	}
}

static uint64_t sooner(uint64_t deadline, uint64_t now, int period_ms)
{
	return period_ms < 0 ? deadline : MIN(deadline, now + period_ms * NS_PER_MS);
}

/* Sleeps until the deadline, or until something needs attention. */
static int sleep_until(struct loop *loop, uint64_t deadline, bool measuring)
{
	struct pollfd fds[] = {
		{ .fd = loop->signal_fd, .events = POLLIN },
		{ .fd = watch_fd(&loop->watch), .events = POLLIN },
		{ .fd = measuring ? loop->engine->wake_fd : -1, .events = POLLIN },
		{ .fd = measuring ? loop->engine->alarm_fd : -1, .events = POLLIN },
	};
	uint64_t now = clock_now_ns();
	struct timespec timeout;

	deadline = sooner(deadline, now, watch_period_ms(&loop->watch));
	timeout = clock_timespec(deadline > now ? deadline - now : 0);
	if (ppoll(fds, ARRAY_SIZE(fds), deadline == NEVER ? NULL : &timeout, NULL) < 0 &&
	    errno != EINTR)
		return fail(errno, "cannot wait for events: %m");
	if (fds[0].revents)
		take_signals(loop);
	if (loop->run->tasks.scope == TASKS_LISTED && watch_all_exited(&loop->watch))
		loop->over = true;
	return 0;
}

static int deliver(struct loop *loop, uint64_t now, bool last)
{
	PROGRESS_STEP_IF(last, NULL, "putting the result together");
	scoped(result_clear) struct result result = { .elapsed_ns = now - loop->snapshot_ns };
	const struct run *run = loop->run;
	struct utsname system;
	int err = 0;

	uname(&system);
	snprintf(result.kernel, sizeof(result.kernel), "%s", system.release);
	result.kind = run->kind;
	if (run->interval_ns) {
		result.interval = ++loop->intervals;
		result.start_ns = loop->snapshot_ns - loop->started_ns;
		result.time_ns = loop->snapshot_ns;
	}
	loop->snapshot_ns = now;
	log_status_clear();
	/* A sink that streams ends its output in the snapshot, which can itself find a cause. */
	result.cut_short = loop->engine->cut_short;
	if (loop->engine->ops->snapshot)
		err = loop->engine->ops->snapshot(loop->engine, &result, last);
	if (err || !run->deliver)
		return err;
	result.cut_short = loop->engine->cut_short;
	return run->deliver(run->context, &result, last);
}

/* After a signal during set-up, the command does not start at all. */
static int release_command(struct loop *loop)
{
	take_signals(loop);
	if (loop->signal.number)
		return 0;
	loop->run->tasks.command_held = false;
	if (!loop->workload.pid)
		return 0;
	progress_lend_terminal(TERMINAL_COMMAND);
	return workload_release(&loop->workload);
}

static int begin(struct loop *loop)
{
	uint64_t start = clock_now_ns() + loop->run->delay_ns;
	int err = 0;

	if (loop->run->delay_ns)
		err = release_command(loop);
	while (!err && !loop_ended(loop) && clock_now_ns() < start)
		err = sleep_until(loop, start, false);
	if (loop->run->tasks.scope == TASKS_LISTED && watch_all_exited(&loop->watch)) {
		loop->over = true;
		loop->unmeasured = "the tasks of -p and --tid exited before the measuring began";
	} else if (loop->signal.number || loop->over) {
		loop->unmeasured = "the run ended before the delay of -D was over";
	}
	if (!err && loop->run->starting)
		err = loop->run->starting(loop->run->context);
	if (!err)
		err = loop->engine->ops->start(loop->engine);
	loop->snapshot_ns = loop->started_ns = clock_now_ns();
	if (err || loop->run->delay_ns)
		return err;
	return release_command(loop);
}

/* Multiples of the period from the start, so that it doesn't drift, and skips what it overran. */
static uint64_t next_tick(const struct loop *loop, uint64_t period_ns, uint64_t now)
{
	return period_ns ? now + period_ns - (now - loop->started_ns) % period_ns : NEVER;
}

static uint64_t end_of_duration(const struct loop *loop)
{
	return loop->run->duration_ns ? loop->started_ns + loop->run->duration_ns : NEVER;
}

static int measure(struct loop *loop)
{
	const struct run *run = loop->run;
	struct engine *engine = loop->engine;
	uint64_t now = loop->started_ns, end = end_of_duration(loop);
	uint64_t interval = next_tick(loop, run->interval_ns, now), status = NEVER;
	int err = 0;

	/* A command, or an engine that streams, may be writing to the terminal too. */
	if (!run->tasks.command && run->deliver && isatty(STDERR_FILENO))
		status = now;
	while (!err && !loop_ended(loop) && now < end) {
		uint64_t wake;

		if (now >= interval) {
			err = deliver(loop, now, false);
			if (err || loop_ended(loop))
				return err;
			interval = next_tick(loop, run->interval_ns, clock_now_ns());
		}
		if (now >= status) {
			log_status("measuring for %lu s; Ctrl-C ends the run",
				   (unsigned long)((now - loop->started_ns) / NS_PER_SEC));
			status = next_tick(loop, NS_PER_SEC, now);
		}
		wake = sooner(MIN(end, MIN(interval, status)), now, engine->poll_ms);
		err = sleep_until(loop, wake, true);
		if (!err && engine->ops->poll && !loop_ended(loop))
			err = engine->ops->poll(engine);
		now = clock_now_ns();
	}
	return err;
}

static int prepare_engine(struct engine *engine)
{
	PROGRESS_STEP(NULL, "setting up");

	return engine->ops->prepare(engine);
}

static int prepare(struct loop *loop)
{
	struct run *run = loop->run;
	int err;

	loop->signal_fd = signals_open();
	if (loop->signal_fd < 0)
		return loop->signal_fd;
	if (run->tasks.command) {
		err = workload_hold(&loop->workload, run->tasks.command);
		if (err) {
			run->status = loop->workload.status;
			run->command_failed = run->status != 0;
			return err;
		}
		run->tasks.command_pid = loop->workload.pid;
		run->tasks.command_held = true;
		run->tasks.command_is_early = run->delay_ns != 0;
	}
	err = watch_open(&loop->watch, &run->tasks);
	if (err)
		return err;
	return prepare_engine(loop->engine);
}

/* A typed Ctrl-C has reached the command already, and a second could cut its clean-up short. */
static void end_command(struct loop *loop)
{
	int signal = loop->signal.number ?: SIGTERM;

	progress_take_terminal_back(TERMINAL_COMMAND);
	if (loop->run->tasks.command_held)
		workload_cancel(&loop->workload, signal);
	else
		workload_signal(&loop->workload, signal, loop->signal.typed ? getpgrp() : NO_GROUP);
}

/* Whether the command is running, and nobody has asked for its end. */
static bool command_runs_on(const struct loop *loop)
{
	return loop->workload.pid && !loop->run->tasks.command_held && !loop->signal.number;
}

/* The command has done nothing wrong, so it gets the time that it would have had. */
static int let_command_finish(struct loop *loop)
{
	uint64_t end = end_of_duration(loop);
	int err = 0;

	take_signals(loop);
	if (command_runs_on(loop) && clock_now_ns() < end)
		log_note("no longer measuring; '%s' runs on", loop->workload.path);
	while (!err && command_runs_on(loop) && !loop->over && clock_now_ns() < end)
		err = sleep_until(loop, end, false);
	return err;
}

/* The result comes before the wait, since a command can be slow to end. */
static int finish(struct loop *loop, int err)
{
	uint64_t now = clock_now_ns();
	bool ended_by_ptool = loop->workload.pid && !loop->signal.number;
	bool failed_midway = err && command_runs_on(loop), spared;

	if (loop->over || loop->signal.number)
		progress_take_terminal_back(TERMINAL_COMMAND);
	if (!err)
		err = loop->engine->ops->stop(loop->engine);
	spared = !err && *loop->engine->cut_short.text && command_runs_on(loop);
	if (!spared)
		end_command(loop);
	if (!loop->workload.pid && workload_check_exec(&loop->workload)) {
		loop->run->status = loop->workload.status;
		loop->run->command_failed = true;
		return -ENOEXEC;
	}
	if (!err && loop->unmeasured)
		log_note("nothing was measured: %s", loop->unmeasured);
	if (!err)
		err = deliver(loop, now, true);
	log_status_clear();
	if (spared && !err)
		err = let_command_finish(loop);
	if (spared)
		end_command(loop);
	workload_wait(&loop->workload);
	loop->run->cut_short = loop->engine->cut_short;
	loop->run->interrupted = loop->signal.number || err == -EPIPE;
	if (failed_midway && err != -EPIPE)
		error_record(0, "%s; '%s' was ended early because of that", error_message(),
			     loop->workload.path);
	if (err && err != -EPIPE)
		return err;
	/* A command that ptool ended, because the run was over, has not failed. */
	loop->run->status = loop->workload.status;
	if (ended_by_ptool &&
	    (loop->run->status == 128 + SIGTERM || loop->run->status == 128 + SIGKILL))
		loop->run->status = 0;
	return 0;
}

int run_engine(struct run *run, struct engine *engine)
{
	scoped(loop_clear) struct loop loop = {
		.run = run, .engine = engine, .workload = WORKLOAD_NONE, .signal_fd = -1
	};
	int err;

	run->status = 0;
	run->cut_short = (struct cut_short){};
	run->command_failed = run->interrupted = run->prepared = false;
	err = prepare(&loop);
	if (err)
		return err;
	run->prepared = true;
	err = begin(&loop);
	if (!err)
		err = measure(&loop);
	return finish(&loop, err);
}
