#include "util/perf/sampling/attach.h"

#include <sys/ioctl.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/perf/counters/open.h"

/* How long to try for a moment in which no thread is born, and how often to catch up with them. */
#define RETRY_NS (500 * NS_PER_MS)
#define CATCH_UP_ROUNDS 16

/* One listing is no proof: it lacks a thread whose clone is under way, and can skip at an exit. */
#define QUIET_ROUNDS 3
#define QUIET_US 2000

#define ALL_ROLES (~0U)
#define ROLE_BIT(role) (1U << (role))

/* Where events are opened. */
struct event_target {
	pid_t tid; /* or -1 for whole CPUs */
	unsigned int roles;
	bool alone; /* the threads that it starts are left out */
};

struct attacher {
	struct attachment *attachment;
	struct plan *plan;
	const struct tasks *tasks;
	struct map known; /* the threads that have been dealt with */
};

static int open_event(struct attacher *attacher, struct planned_event *event,
		      const struct event_target *target, int cpu, int group_fd)
{
	struct descriptor descriptor = { .event = event, .cpu = cpu };
	struct perf_event_attr attr = event->attr;
	autoclose int fd = -1;

	if (target->alone)
		attr.inherit = attr.inherit_thread = 0;
	fd = counter_open(event->counter, &attr, target->tid, cpu, group_fd);
	if (fd == -EACCES && counters_paranoia() > 1 && plan_leave_kernel_out(event)) {
		attacher->attachment->left_kernel_out = true;
		attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = 1;
		fd = counter_open(event->counter, &attr, target->tid, cpu, group_fd);
		/* A PMU that can't tell the modes apart: what this user lacks is the permission. */
		if (fd == -EINVAL && *event->counter->pmu) {
			attr.exclude_kernel = attr.exclude_hv = 0;
			fd = counter_open(event->counter, &attr, target->tid, cpu, group_fd);
		}
	}
	if (fd < 0)
		return fd;
	descriptor.fd = fd;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &descriptor.id))
		return fail(errno, "cannot identify %s: %m", event->counter->name);
	return vec_push(&attacher->attachment->descriptors, descriptor) ?: take_fd(&fd);
}

static int open_on_cpu(struct attacher *attacher, const struct event_target *target, int cpu)
{
	int group_fd = -1;

	vec_for_each(event, &attacher->plan->events) {
		bool leads = event->attr.disabled;
		int fd;

		if (leads)
			group_fd = -1;
		if (event->whole_cpus != (target->tid < 0) || !cpuset_has(&event->cpus, cpu) ||
		    !(target->roles & ROLE_BIT(event->role)) || (!leads && group_fd < 0))
			continue;
		fd = open_event(attacher, event, target, cpu, group_fd);
		if (fd < 0)
			return fd;
		if (leads)
			group_fd = fd;
	}
	return 0;
}

static int open_target(struct attacher *attacher, struct event_target target)
{
	int err = 0;

	/* The tracker runs on every CPU. */
	cpuset_for_each(cpu, &attacher->plan->tracker->cpus)
		err = err ?: open_on_cpu(attacher, &target, cpu);
	if ((err == -EACCES || err == -EPERM) && attacher->tasks->scope == TASKS_LISTED)
		return target.tid < 0 ? err : fail_context(err, "task %d", target.tid);
	return err == -ESRCH ? 0 : err;
}

/* Opens events on the process's threads that are not known yet, and counts those threads. */
static int open_process(struct attacher *attacher, pid_t pid, unsigned int roles, size_t *found)
{
	pid_list tids = {};
	int err = tasks_threads_of(pid, &tids);

	vec_for_each(tid, &tids) {
		if (err || map_get(&attacher->known, *tid))
			continue;
		++*found;
		err = map_put(&attacher->known, *tid, attacher);
		if (!err && roles)
			err = open_target(attacher, (struct event_target){ *tid, roles });
	}
	vec_free(&tids);
	return err;
}

static int open_processes(struct attacher *attacher, unsigned int roles, size_t *found)
{
	int err = 0;

	*found = 0;
	vec_for_each(pid, &attacher->tasks->pids)
		err = err ?: open_process(attacher, *pid, roles, found);
	return err;
}

/*
 * A thread that is born meanwhile has inherited all events, some or none, and nothing tells which.
 * It is given them too, since surplus samples can be told by their id. A surplus count can't, so
 * with counters all is first done again until a listing shows no new thread.
 */
static int open_listed_processes(struct attacher *attacher)
{
	unsigned int catch_up = ALL_ROLES & ~ROLE_BIT(ROLE_COUNTS);
	uint64_t deadline = clock_now_ns() + RETRY_NS;
	bool counts_threads = false;
	size_t found;
	int err = open_processes(attacher, ALL_ROLES, &found);

	vec_for_each(event, &attacher->plan->events)
		counts_threads |= event->role == ROLE_COUNTS && !event->whole_cpus;
	while (!err && counts_threads) {
		err = open_processes(attacher, 0, &found);
		if (err || !found)
			break;
		attachment_clear(attacher->attachment);
		map_clear(&attacher->known, NULL);
		err = open_processes(attacher, ALL_ROLES, &found);
		if (clock_now_ns() > deadline)
			break;
	}
	for (int round = 0, quiet = 0; !err && quiet < QUIET_ROUNDS && round < CATCH_UP_ROUNDS;
	     round++) {
		if (quiet)
			usleep(QUIET_US);
		err = open_processes(attacher, catch_up, &found);
		quiet = found ? 0 : quiet + 1;
		attacher->attachment->has_copies |= found > 0;
	}
	attacher->attachment->counts_in_doubt = counts_threads && attacher->attachment->has_copies;
	return err;
}

/* The thread's siblings map code for it too, so the sideband follows its whole process. */
static int open_listed_threads(struct attacher *attacher)
{
	pid_list fresh = {};
	size_t found = 0;
	int err = 0;

	vec_for_each(tid, &attacher->tasks->tids) {
		if (!map_get(&attacher->known, *tid))
			err = err ?: vec_push(&fresh, *tid);
	}
	vec_for_each(tid, &fresh) {
		struct event_target target = { *tid, ALL_ROLES & ~ROLE_BIT(ROLE_TRACKS), true };
		pid_t pid;

		err = err ?: open_target(attacher, target);
		if (!err && tasks_process_of(*tid, &pid) == 0)
			err = open_process(attacher, pid, ROLE_BIT(ROLE_TRACKS), &found);
	}
	vec_free(&fresh);
	return err;
}

static int compare_descriptors(const void *left, const void *right)
{
	const struct descriptor *a = left, *b = right;

	return COMPARE(a->event, b->event) ?: COMPARE(a->cpu, b->cpu) ?: COMPARE(a->id, b->id);
}

static size_t count_events(const struct attachment *attachment)
{
	const struct planned_event *last = NULL;
	size_t count = 0;

	vec_for_each(descriptor, &attachment->descriptors) {
		count += descriptor->event != last;
		last = descriptor->event;
	}
	return count;
}

int attach(struct attachment *attachment, struct plan *plan, const struct tasks *tasks)
{
	struct attacher attacher = { attachment, plan, tasks };
	int err = 0;

	if (tasks->scope == TASKS_COMMAND)
		err = open_target(&attacher,
				  (struct event_target){ tasks->command_pid, ALL_ROLES });
	if (tasks->scope == TASKS_LISTED)
		err = open_listed_processes(&attacher) ?: open_listed_threads(&attacher);
	err = err ?: open_target(&attacher, (struct event_target){ -1, ALL_ROLES });
	map_clear(&attacher.known, NULL);
	if (err)
		return err;
	vec_sort(&attachment->descriptors, compare_descriptors);
	if (count_events(attachment) < plan->events.count)
		return fail(ESRCH, "the tasks to record have exited; name running ones");
	return 0;
}

/* Members of a group follow their leader. */
static int control(const struct descriptor *descriptor, unsigned long request)
{
	if (descriptor->event->attr.disabled && ioctl(descriptor->fd, request, 0))
		return fail(errno, "cannot switch %s on or off: %m",
			    descriptor->event->counter->name);
	return 0;
}

int attachment_enable(const struct attachment *attachment, const struct planned_event *event)
{
	int err = 0;

	vec_for_each(descriptor, &attachment->descriptors) {
		if (event ? descriptor->event == event : !descriptor->event->attr.enable_on_exec)
			err = err ?: control(descriptor, PERF_EVENT_IOC_ENABLE);
	}
	return err;
}

int attachment_disable(const struct attachment *attachment)
{
	int err = 0;

	vec_for_each(descriptor, &attachment->descriptors)
		err = err ?: control(descriptor, PERF_EVENT_IOC_DISABLE);
	return err;
}

void attachment_clear(struct attachment *attachment)
{
	/* Last first: when a leader goes, the members that are left start to run on their own. */
	while (attachment->descriptors.count)
		close(attachment->descriptors.items[--attachment->descriptors.count].fd);
	vec_free(&attachment->descriptors);
}
