/* Drives a recording: set-up, start, draining and stop. */
#include "util/perf/sampling/sampling.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/perf/sampling/collector.h"
#include "util/perf/sampling/pt.h"
#include "util/perf/sampling/readings.h"
#include "util/perf/sampling/sideband.h"

/* At most this much of a recording waits in the rings, and so is lost to SIGKILL. */
#define DRAIN_MS 250
#define FIRST_POLL_MS 2
#define WAKE_BATCH 64

/* How often, and how far apart, events are switched on in a process that keeps starting threads. */
#define ENABLE_PASSES 4
#define ENABLE_PAUSE_US 1000

struct sampling {
	struct engine engine; /* wake_fd is an epoll of the rings, the timer and hotplug */
	struct sampling_options *options;
	const struct tasks *tasks;
	struct datafile *file;
	struct sampling_totals *totals;
	struct plan plan;
	struct attachment attachment;
	struct collector collector;
	struct readings readings;
	VEC(struct written_event) written;
	struct kernel_sideband kernel;
	struct hotplug *hotplug; /* or NULL */
	uint64_t drained_ns; /* when the last drain began */
	int timer_fd;
	bool enable_again;
};

static struct sampling *sampling_of(struct engine *engine)
{
	return container_of(engine, struct sampling, engine);
}

static int begin_file(struct sampling *sampling)
{
	const struct planned_event *last = NULL;
	struct written_event *written = NULL;

	vec_for_each(descriptor, &sampling->attachment.descriptors) {
		const struct counter *counter = descriptor->event->counter;

		if (descriptor->event != last) {
			last = descriptor->event;
			written = vec_add(&sampling->written);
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
	vec_for_each(event, &sampling->written)
		log_verbose("%s: type %u, config %#llx, %zu descriptors", event->name,
			    event->attr.type, event->attr.config, event->ids.count);
	return datafile_begin(sampling->file, sampling->written.items, sampling->written.count);
}

/* On edges only: a descriptor whose thread has exited stays ready, though its ring is in use. */
static int wake_on(const struct sampling *sampling, int fd)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };

	if (fd < 0 || epoll_ctl(sampling->engine.wake_fd, EPOLL_CTL_ADD, fd, &interest))
		return fail(errno, "cannot wait for samples: %m");
	return 0;
}

static int prepare_wakes(struct sampling *sampling)
{
	int err;

	sampling->engine.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	sampling->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	err = wake_on(sampling, sampling->timer_fd);
	if (!err && sampling->hotplug)
		err = wake_on(sampling, hotplug_fd(sampling->hotplug));
	for (size_t i = 0; !err && i < sampling->collector.rings.count; i++)
		err = wake_on(sampling, sampling->collector.rings.items[i].fd);
	return err;
}

static void note_limits(const struct sampling *sampling)
{
	if (sampling->plan.lacks_pmu)
		log_note("sampling cpu-clock, since no PMU counts cycles here");
	if (sampling->attachment.left_kernel_out)
		log_note(
			"recording user mode only; for the kernel too, use sudo or sysctl kernel.perf_event_paranoid=1");
	if (sampling->attachment.in_doubt)
		log_note(
			"threads came and went too fast during set-up, so the recording may miss some and their descendants; -a misses none");
}

/* An event on a whole CPU is opened when that comes online. A task's must be there before. */
static int list_cpus(const struct tasks *tasks, struct cpuset *cpus)
{
	if (tasks->scope == TASKS_ALL)
		return cpuset_possible(cpus);
	return cpuset_read("/sys/devices/system/cpu/present", cpus);
}

static void listen_for_hotplug(struct sampling *sampling)
{
	if (hotplug_open(&sampling->hotplug))
		log_note("%s; the recording will not follow them", error_message());
}

static int open_events(struct sampling *sampling)
{
	struct plan *plan = &sampling->plan;
	struct cpuset cpus;
	int err = list_cpus(sampling->tasks, &cpus);

	if (err)
		return err;
	err = plan_make(plan, sampling->options, sampling->tasks, &cpus);
	if (err)
		return err;
	if (sampling->tasks->scope == TASKS_ALL)
		listen_for_hotplug(sampling);
	err = plan_fit_kernel(plan);
	if (err)
		return err;
	err = attach(&sampling->attachment, plan, sampling->tasks);
	if (err)
		return err;
	err = collector_open(&sampling->collector, plan, sampling->options);
	if (err)
		return err;
	err = readings_init(&sampling->readings, &sampling->attachment);
	if (err || !plan->tracer)
		return err;
	sampling->readings.tsc_clock = sampling->collector.rings.items[0].control;
	return pt_check_clock(sampling->readings.tsc_clock);
}

/* Writes what precedes the first sample, and gives the file its name. */
static int create_file(struct sampling *sampling)
{
	const struct plan *plan = &sampling->plan;
	int err = begin_file(sampling);

	if (err)
		return err;
	if (plan->tracer)
		pt_describe(PMU_ROOT, &plan->tracer->attr, sampling->readings.tsc_clock,
			    plan->tracer->whole_cpus, sampling->file);
	if (plan_sees_kernel(plan)) {
		err = sideband_add_kernel(&sampling->kernel);
		if (err)
			return err;
	}
	return datafile_publish(sampling->file);
}

static int prepare(struct engine *engine)
{
	struct sampling *sampling = sampling_of(engine);
	int err = open_events(sampling);

	if (err)
		return err;
	if (sampling->tasks->scope != TASKS_ALL && plan_sees_kernel(&sampling->plan))
		listen_for_hotplug(sampling);
	err = prepare_wakes(sampling);
	if (err)
		return err;
	err = create_file(sampling);
	if (err)
		return err;
	note_limits(sampling);
	return 0;
}

/* The event of the sideband is enabled first, so that whatever changes meanwhile is in its records.
 */
static int describe_running_tasks(struct sampling *sampling)
{
	scoped(pid_list_clear) pid_list pids = {};
	int err = attachment_enable(&sampling->attachment, sampling->plan.sideband);

	if (err)
		return err;
	err = sideband_list_processes(sampling->tasks, &pids);
	if (err)
		return err;
	sampling->collector.describing = true;
	for (size_t i = 0; !err && i < pids.count; i++) {
		err = sideband_add_process(sampling->file, pids.items[i],
					   sampling->plan.sideband->attr.mmap_data);
		collector_drain(&sampling->collector);
	}
	sampling->collector.describing = false;
	if (err)
		return err;
	return datafile_flush(sampling->file);
}

/* A thread that is being born copies its events while they are off, and its descendants do too. */
static int enable_all(const struct attachment *attachment)
{
	int err = attachment_enable(attachment, NULL);

	for (int pass = 1; !err && attachment->has_births && pass < ENABLE_PASSES; pass++) {
		usleep(ENABLE_PAUSE_US);
		err = attachment_enable(attachment, NULL);
	}
	return err;
}

static int start(struct engine *engine)
{
	struct sampling *sampling = sampling_of(engine);
	const struct planned_event *sideband = sampling->plan.sideband;
	struct timespec interval = clock_timespec(sampling->options->read_interval_ns);
	int err;

	if (!sideband->attr.enable_on_exec) {
		err = describe_running_tasks(sampling);
		if (err)
			return err;
	}
	sampling->drained_ns = clock_now_ns();
	err = enable_all(&sampling->attachment);
	if (err)
		return err;
	/* The kernel sets each expiry from the one before, however late that was read. */
	if (timerfd_settime(sampling->timer_fd, 0, &(struct itimerspec){ interval, interval },
			    NULL))
		return fail(errno, "cannot time the readings: %m");
	/* A thread that was being born just now can have copied its events while they were off. */
	sampling->enable_again = !sideband->whole_cpus && !sideband->attr.enable_on_exec;
	if (sampling->enable_again)
		engine->poll_ms = FIRST_POLL_MS;
	return 0;
}

static int take_readings(struct sampling *sampling, bool last)
{
	int err = readings_take(&sampling->readings, sampling->file, last);

	if (!err)
		sampling->totals->readings += sampling->readings.counters.count;
	return err;
}

static int resume_cpu(struct sampling *sampling, int cpu)
{
	struct collector *collector = &sampling->collector;
	size_t rings = collector->rings.count;
	uint64_t first_id;
	int err = attach_cpu(&sampling->attachment, &sampling->plan, cpu, &first_id);

	/* The descriptors have moved, even after a failure. */
	if (readings_init(&sampling->readings, &sampling->attachment))
		return -ENOMEM;
	if (err)
		return err;
	err = collector_add_cpu(collector, &sampling->plan, first_id);
	if (!err && collector->rings.count > rings)
		err = wake_on(sampling, collector->rings.items[rings].fd);
	if (!err)
		err = attachment_enable_from(&sampling->attachment, first_id);
	if (!err)
		log_note("CPU %d came online", cpu);
	return err;
}

/* A moment ago on CLOCK_MONOTONIC, as the recording's clock has it. */
static uint64_t recording_time(const struct sampling *sampling, uint64_t ns)
{
	if (!sampling->readings.tsc_clock)
		return ns;
	return pt_time(sampling->readings.tsc_clock, pt_read_tsc()) - (clock_now_ns() - ns);
}

/* A module runs before it is announced, so a new one is dated from when its space was free. */
static int follow_hotplug(struct sampling *sampling, bool resumes_cpus)
{
	uint64_t free_since_ns = sampling->drained_ns;
	struct hotplug_event event;
	bool added = false;
	int err = 0;

	while (!err && sampling->hotplug && hotplug_next(sampling->hotplug, &event)) {
		added |= event.kind == HOTPLUG_MODULE_ADDED;
		if (event.kind == HOTPLUG_CPU_ONLINE && resumes_cpus)
			err = resume_cpu(sampling, strtol(event.name, NULL, 10));
		if (event.kind != HOTPLUG_MODULE_REMOVED)
			continue;
		free_since_ns = MAX(free_since_ns, event.time_ns);
		err = sideband_remove_module(&sampling->kernel, event.name,
					     recording_time(sampling, event.time_ns));
	}
	sampling->drained_ns = clock_now_ns();
	if (err || !added)
		return err;
	return sideband_add_new_modules(&sampling->kernel, recording_time(sampling, free_since_ns));
}

static int poll_rings(struct engine *engine)
{
	struct sampling *sampling = sampling_of(engine);
	uint64_t expiries, gaps = sampling->totals->trace_gaps;
	struct epoll_event ready[WAKE_BATCH];
	int err;

	/* This only clears the wake-ups. Every ring is drained, whichever of them is filling. */
	while (epoll_wait(engine->wake_fd, ready, WAKE_BATCH, 0) == WAKE_BATCH)
		continue;
	err = follow_hotplug(sampling, sampling->tasks->scope == TASKS_ALL);
	if (!err && read(sampling->timer_fd, &expiries, sizeof(expiries)) > 0)
		err = take_readings(sampling, false);
	collector_drain(&sampling->collector);
	datafile_end_round(sampling->file);
	/* The kernel switches a trace off when its AUX area is full. */
	if (!err && sampling->totals->trace_gaps != gaps)
		err = attachment_enable(&sampling->attachment, sampling->plan.tracer);
	if (!err && sampling->enable_again)
		err = attachment_enable(&sampling->attachment, NULL);
	sampling->enable_again = false;
	engine->poll_ms = DRAIN_MS;
	if (err)
		return err;
	return datafile_flush(sampling->file);
}

/* The file is finished even after a failure, so that what it holds can be reported. */
static int stop(struct engine *engine)
{
	PROGRESS_STEP(NULL, "finishing the file");
	struct sampling *sampling = sampling_of(engine);
	int err = attachment_disable(&sampling->attachment);
	int finish_err;

	if (!err)
		err = take_readings(sampling, true);
	if (!err)
		err = follow_hotplug(sampling, false);
	collector_drain(&sampling->collector);
	if (!err)
		err = collector_settle_losses(&sampling->collector);
	datafile_end_round(sampling->file);
	finish_err = datafile_finish(sampling->file);
	if (finish_err)
		return finish_err;
	return err;
}

static void destroy(struct engine *engine)
{
	struct sampling *sampling = sampling_of(engine);

	vec_for_each(event, &sampling->written)
		vec_free(&event->ids);
	vec_free(&sampling->written);
	hotplug_close(sampling->hotplug);
	kernel_sideband_clear(&sampling->kernel);
	readings_clear(&sampling->readings);
	close_fd(&engine->wake_fd);
	close_fd(&sampling->timer_fd);
	collector_clear(&sampling->collector);
	attachment_clear(&sampling->attachment);
	plan_clear(&sampling->plan);
	free(sampling);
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
	struct sampling *sampling = malloc(sizeof(*sampling));

	if (!sampling)
		return fail_nomem();
	*sampling = (struct sampling){
		.engine = { &ops, .wake_fd = -1, .alarm_fd = -1, .poll_ms = DRAIN_MS },
		.options = options,
		.tasks = tasks,
		.file = file,
		.totals = totals,
		.collector = { file, totals, &sampling->attachment },
		.kernel.file = file,
		.timer_fd = -1,
	};
	*engine = &sampling->engine;
	return 0;
}
