#include "util/perf/sampling/attach.h"

#include <sys/ioctl.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/perf/counters/open.h"

/* How long to keep starting over, in the hope of a set-up during which no thread is born. */
#define RETRY_NS (500 * NS_PER_MS)

/* How many times at most the threads are listed again, to find those born meanwhile. */
#define CATCH_UP_ROUNDS 16

/*
 * A listing of threads lacks one whose clone is under way, and can skip one when another exits. So
 * it takes this many listings without a new thread, this far apart, to be sure that there is none.
 */
#define QUIET_ROUNDS 3
#define QUIET_US 2000

#define ALL_ROLES (~0U)
#define ROLE_BIT(role) (1U << (role))

/* What events are opened on, and which of them. */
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
	int err;

	if (target->alone)
		attr.inherit = attr.inherit_thread = 0;
	fd = counter_open(event->counter, &attr, target->tid, cpu, group_fd);
	if (fd == -EACCES && counters_paranoia() > 1 && plan_leave_kernel_out(event)) {
		attacher->attachment->left_kernel_out = true;
		attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = 1;
		fd = counter_open(event->counter, &attr, target->tid, cpu, group_fd);
		/*
		 * Some PMUs can't leave the kernel out. Fail again as at first, so that the message
		 * is about the missing permission.
		 */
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
	err = vec_push(&attacher->attachment->descriptors, descriptor);
	if (err)
		return err;
	return take_fd(&fd);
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
	/* The tracker's CPUs are all that are online. */
	cpuset_for_each(cpu, &attacher->plan->tracker->cpus) {
		int err = open_on_cpu(attacher, &target, cpu);
		bool refused = err == -EACCES || err == -EPERM;

		if (err == -ESRCH) /* The thread has exited. */
			return 0;
		if (refused && attacher->tasks->scope == TASKS_LISTED && target.tid >= 0)
			return fail_context(err, "task %d", target.tid);
		if (err)
			return err;
	}
	return 0;
}

/* Opens events on the process's threads that are not known yet, and counts those threads. */
static int open_process(struct attacher *attacher, pid_t pid, unsigned int roles, size_t *found)
{
	scoped(pid_list_clear) pid_list tids = {};
	int err = tasks_threads_of(pid, &tids);

	if (err)
		return err;
	vec_for_each(tid, &tids) {
		if (map_get(&attacher->known, *tid))
			continue;
		++*found;
		err = map_put(&attacher->known, *tid, attacher);
		if (!err && roles)
			err = open_target(attacher, (struct event_target){ *tid, roles });
		if (err)
			return err;
	}
	return 0;
}

static int open_processes(struct attacher *attacher, unsigned int roles, size_t *found)
{
	*found = 0;
	vec_for_each(pid, &attacher->tasks->pids) {
		int err = open_process(attacher, *pid, roles, found);

		if (err)
			return err;
	}
	return 0;
}

/*
 * A thread that is born during set-up has inherited all events, some or none, and nothing tells
 * which. So the sampled events are opened on it too, and samples that then come twice are dropped
 * by their id. A count that is made twice can't be corrected. So if there are counters, the set-up
 * first starts over until a listing shows no new thread.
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
	scoped(pid_list_clear) pid_list fresh = {};
	size_t found = 0;

	vec_for_each(tid, &attacher->tasks->tids) {
		if (!map_get(&attacher->known, *tid) && vec_push(&fresh, *tid))
			return -ENOMEM;
	}
	vec_for_each(tid, &fresh) {
		struct event_target target = { *tid, ALL_ROLES & ~ROLE_BIT(ROLE_TRACKS), true };
		int err = open_target(attacher, target);
		pid_t pid;

		if (!err && tasks_process_of(*tid, &pid) == 0)
			err = open_process(attacher, pid, ROLE_BIT(ROLE_TRACKS), &found);
		if (err)
			return err;
	}
	return 0;
}

static int open_tasks(struct attacher *attacher)
{
	const struct tasks *tasks = attacher->tasks;
	int err;

	if (tasks->scope == TASKS_COMMAND)
		return open_target(attacher,
				   (struct event_target){ tasks->command_pid, ALL_ROLES });
	if (tasks->scope != TASKS_LISTED)
		return 0;
	err = open_listed_processes(attacher);
	if (err)
		return err;
	return open_listed_threads(attacher);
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
	int err = open_tasks(&attacher);

	map_clear(&attacher.known, NULL);
	if (err)
		return err;
	err = open_target(&attacher, (struct event_target){ -1, ALL_ROLES });
	if (err)
		return err;
	vec_sort(&attachment->descriptors, compare_descriptors);
	if (count_events(attachment) < plan->events.count)
		return fail(ESRCH, "the tasks to record have exited; name running ones");
	return 0;
}

/* Only a group's leader is opened disabled and switched; its members follow it. */
static int control(const struct descriptor *descriptor, unsigned long request)
{
	if (descriptor->event->attr.disabled && ioctl(descriptor->fd, request, 0))
		return fail(errno, "cannot switch %s on or off: %m",
			    descriptor->event->counter->name);
	return 0;
}

int attachment_enable(const struct attachment *attachment, const struct planned_event *event)
{
	vec_for_each(descriptor, &attachment->descriptors) {
		int err;

		if (event && descriptor->event != event)
			continue;
		if (!event && descriptor->event->attr.enable_on_exec)
			continue;
		err = control(descriptor, PERF_EVENT_IOC_ENABLE);
		if (err)
			return err;
	}
	return 0;
}

int attachment_disable(const struct attachment *attachment)
{
	vec_for_each(descriptor, &attachment->descriptors) {
		int err = control(descriptor, PERF_EVENT_IOC_DISABLE);

		if (err)
			return err;
	}
	return 0;
}

void attachment_clear(struct attachment *attachment)
{
	/* Last first: when a leader goes, the members that are left start to run on their own. */
	while (attachment->descriptors.count)
		close(attachment->descriptors.items[--attachment->descriptors.count].fd);
	vec_free(&attachment->descriptors);
}
