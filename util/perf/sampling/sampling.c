#include "util/perf/sampling/sampling.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/perf/sampling/collector.h"
#include "util/perf/sampling/pt.h"
#include "util/perf/sampling/readings.h"
#include "util/perf/sampling/sideband.h"

/* At most this much of a recording waits in the rings, and so is lost to SIGKILL. */
#define DRAIN_MS 250
#define FIRST_POLL_MS 2
#define WAKE_BATCH 64

struct sampler {
	struct engine engine; /* wake_fd is an epoll of the rings and the timer */
	struct sampling_options *options;
	const struct tasks *tasks;
	struct datafile *file;
	struct sampling_totals *totals;
	struct plan plan;
	struct attachment attachment;
	struct collector collector;
	struct readings readings;
	VEC(struct written_event) written;
	int timer_fd;
	bool enable_again;
};

static struct sampler *sampler_of(struct engine *engine)
{
	return container_of(engine, struct sampler, engine);
}

static int begin_file(struct sampler *sampler)
{
	const struct planned_event *last = NULL;
	struct written_event *written = NULL;

	vec_for_each(descriptor, &sampler->attachment.descriptors) {
		const struct counter *counter = descriptor->event->counter;

		if (descriptor->event != last) {
			last = descriptor->event;
			written = vec_add(&sampler->written);
			if (!written)
				return -ENOMEM;
			*written = (struct written_event){ last->attr, counter->name, counter->unit,
							   counter->scale, counter->leader };
			if (last->role == ROLE_COUNTS)
				written->attr.read_format = PERFDATA_READ_FORMAT;
		}
		if (!written || vec_push(&written->ids, descriptor->id))
			return -ENOMEM;
	}
	vec_for_each(event, &sampler->written)
		log_verbose("%s: type %u, config %#llx, %zu descriptors", event->name,
			    event->attr.type, event->attr.config, event->ids.count);
	return datafile_begin(sampler->file, sampler->written.items, sampler->written.count);
}

/* On edges only: a descriptor whose thread has exited stays ready, though its ring is in use. */
static int wake_on(const struct sampler *sampler, int fd)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };

	if (fd < 0 || epoll_ctl(sampler->engine.wake_fd, EPOLL_CTL_ADD, fd, &interest))
		return fail(errno, "cannot wait for samples: %m");
	return 0;
}

static int prepare_wakes(struct sampler *sampler)
{
	int err;

	sampler->engine.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	sampler->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	err = wake_on(sampler, sampler->timer_fd);
	vec_for_each(ring, &sampler->collector.rings)
		err = err ?: wake_on(sampler, ring->fd);
	return err;
}

static void tell_compromises(const struct sampler *sampler)
{
	if (sampler->plan.lacks_pmu)
		log_note("sampling cpu-clock, since no PMU counts cycles here");
	if (sampler->attachment.left_kernel_out)
		log_note(
			"recording user mode only; for the kernel too, use sudo or sysctl kernel.perf_event_paranoid=1");
	if (sampler->attachment.counts_in_doubt)
		log_note(
			"threads started during set-up, and the counters may miss them and their descendants; -a counts all");
}

static int prepare(struct engine *engine)
{
	struct sampler *sampler = sampler_of(engine);
	const struct plan *plan = &sampler->plan;
	struct cpuset online;
	int err = cpuset_online(&online);

	err = err ?: plan_make(&sampler->plan, sampler->options, sampler->tasks, &online);
	err = err ?: plan_fit_kernel(&sampler->plan);
	err = err ?: attach(&sampler->attachment, &sampler->plan, sampler->tasks);
	err = err ?: collector_open(&sampler->collector, plan, sampler->options);
	err = err ?: readings_init(&sampler->readings, &sampler->attachment);
	if (!err && plan->tracer) {
		sampler->readings.tsc_clock = sampler->collector.rings.items[0].control;
		err = pt_check_clock(sampler->readings.tsc_clock);
	}
	err = err ?: prepare_wakes(sampler) ?: begin_file(sampler);
	if (err)
		return err;
	if (plan->tracer)
		pt_describe(PMU_ROOT, &plan->tracer->attr, sampler->readings.tsc_clock,
			    plan->tracer->whole_cpus, sampler->file);
	if (plan_sees_kernel(plan))
		err = sideband_add_kernel(sampler->file);
	err = err ?: datafile_publish(sampler->file);
	if (!err)
		tell_compromises(sampler);
	return err;
}

/* The tracker goes on first, so that whatever changes meanwhile is in its records. */
static int describe_running_tasks(struct sampler *sampler)
{
	pid_list pids = {};
	int err = attachment_enable(&sampler->attachment, sampler->plan.tracker);

	err = err ?: sideband_list_processes(sampler->tasks, &pids);
	sampler->collector.describing = true;
	vec_for_each(pid, &pids) {
		err = err ?: sideband_add_process(sampler->file, *pid);
		collector_drain(&sampler->collector);
	}
	sampler->collector.describing = false;
	vec_free(&pids);
	return err;
}

static int start(struct engine *engine)
{
	struct sampler *sampler = sampler_of(engine);
	struct timespec interval = clock_timespec(sampler->options->read_interval_ns);
	int err = 0;

	if (!sampler->plan.tracker->attr.enable_on_exec)
		err = describe_running_tasks(sampler) ?: datafile_flush(sampler->file);
	err = err ?: attachment_enable(&sampler->attachment, NULL);
	/* The kernel sets each expiry from the one before, however late that was read. */
	if (!err &&
	    timerfd_settime(sampler->timer_fd, 0, &(struct itimerspec){ interval, interval }, NULL))
		return fail(errno, "cannot time the readings: %m");
	/* A thread that was being born just now can have copied its events while they were off. */
	sampler->enable_again =
		!sampler->plan.tracker->whole_cpus && !sampler->plan.tracker->attr.enable_on_exec;
	if (sampler->enable_again)
		engine->poll_ms = FIRST_POLL_MS;
	return err;
}

static int take_readings(struct sampler *sampler)
{
	int err = readings_take(&sampler->readings, sampler->file);

	sampler->totals->readings += err ? 0 : sampler->readings.gauges.count;
	return err;
}

static int poll_rings(struct engine *engine)
{
	struct sampler *sampler = sampler_of(engine);
	uint64_t expiries, gaps = sampler->totals->trace_gaps;
	struct epoll_event ready[WAKE_BATCH];
	int err = 0;

	/* Only to quiet it: every ring is drained, whichever of them is filling. */
	while (epoll_wait(engine->wake_fd, ready, WAKE_BATCH, 0) == WAKE_BATCH)
		continue;
	if (read(sampler->timer_fd, &expiries, sizeof(expiries)) > 0)
		err = take_readings(sampler);
	collector_drain(&sampler->collector);
	datafile_end_round(sampler->file);
	/* The kernel switches a trace off when its AUX area is full. */
	if (!err && sampler->totals->trace_gaps != gaps)
		err = attachment_enable(&sampler->attachment, sampler->plan.tracer);
	if (!err && sampler->enable_again)
		err = attachment_enable(&sampler->attachment, NULL);
	sampler->enable_again = false;
	engine->poll_ms = DRAIN_MS;
	return err ?: datafile_flush(sampler->file);
}

static int stop(struct engine *engine)
{
	struct sampler *sampler = sampler_of(engine);
	int err = attachment_disable(&sampler->attachment) ?: take_readings(sampler);

	collector_drain(&sampler->collector);
	err = err ?: collector_settle_losses(&sampler->collector);
	datafile_end_round(sampler->file);
	return datafile_finish(sampler->file) ?: err;
}

static void destroy(struct engine *engine)
{
	struct sampler *sampler = sampler_of(engine);

	vec_for_each(event, &sampler->written)
		vec_free(&event->ids);
	vec_free(&sampler->written);
	readings_clear(&sampler->readings);
	close_fd(&engine->wake_fd);
	close_fd(&sampler->timer_fd);
	collector_clear(&sampler->collector);
	attachment_clear(&sampler->attachment);
	plan_clear(&sampler->plan);
	free(sampler);
}

int sampling_create(struct sampling_options *options, const struct tasks *tasks,
		    struct datafile *file, struct sampling_totals *totals, struct engine **engine)
{
	static const struct engine_ops ops = {
		.prepare = prepare,
		.start = start,
		.poll = poll_rings,
		.stop = stop,
		.destroy = destroy,
	};
	struct sampler *sampler = malloc(sizeof(*sampler));

	if (!sampler)
		return fail_nomem();
	*sampler = (struct sampler){
		.engine = { &ops, .wake_fd = -1, .poll_ms = DRAIN_MS },
		.options = options,
		.tasks = tasks,
		.file = file,
		.totals = totals,
		.collector = { file, totals, &sampler->attachment },
		.timer_fd = -1,
	};
	*engine = &sampler->engine;
	return 0;
}
