#include "util/perf/sampling/attach.h"

#include <sys/ioctl.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/perf/counters/open.h"
#include "util/perf/sampling/lineage.h"
#include "util/sys/thread.h"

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
	bool skips_uncore;
	uint32_t root;
};

struct attacher {
	struct attachment *attachment;
	struct plan *plan;
	const struct tasks *tasks;
	struct cpuset online;
	bool proven; /* every event has been opened on some thread */
	struct map known; /* the threads that have been dealt with */
};

static void close_descriptor(const struct descriptor *descriptor)
{
	close(descriptor->fd);
	if (descriptor->event->has_timer)
		close(descriptor->timer_fd);
}

static int open_timer(const struct planned_event *event, const struct event_target *target, int cpu)
{
	struct perf_event_attr attr = event->timer;

	if (target->alone)
		attr.inherit = attr.inherit_thread = 0;
	return counter_open(event->counter, &attr, target->tid, cpu, -1);
}

static int open_event(struct attacher *attacher, struct planned_event *event,
		      const struct event_target *target, int cpu, int group_fd)
{
	struct descriptor descriptor = { .event = event, .cpu = cpu, .root = target->root };
	struct perf_event_attr attr = event->attr;
	autoclose int fd = -1, timer_fd = -1;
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
	descriptor.file_id = descriptor.id;
	if (event->has_timer) {
		timer_fd = descriptor.timer_fd = open_timer(event, target, cpu);
		if (timer_fd < 0)
			return timer_fd;
	}
	err = vec_push(&attacher->attachment->descriptors, descriptor);
	if (err)
		return err;
	take_fd(&timer_fd);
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
		if (target->skips_uncore && event->counter->uncore)
			continue;
		fd = open_event(attacher, event, target, cpu, group_fd);
		/* The leader went with the thread's exit, or moved to a thread that it started. */
		if (!leads && attacher->proven && (fd == -ENODEV || fd == -EINVAL))
			return -ESRCH;
		if (fd < 0)
			return fd;
		if (leads)
			group_fd = fd;
	}
	return 0;
}

/* A thread's event can be opened for a CPU that is offline, and then works once that is back. */
static int open_target(struct attacher *attacher, struct event_target target)
{
	cpuset_for_each(cpu, &attacher->plan->sideband->cpus) {
		bool online = cpuset_has(&attacher->online, cpu);
		int err = online || target.tid >= 0 ? open_on_cpu(attacher, &target, cpu) : 0;
		bool refused = err == -EACCES || err == -EPERM;

		/* A PMU may not know a CPU that has never been online. */
		if (!online && (err == -ENOENT || err == -ENODEV))
			continue;
		if (err == -ESRCH) /* The thread has exited. Only a root's opener needs to know. */
			return target.root ? err : 0;
		if (refused && attacher->tasks->scope == TASKS_LISTED && target.tid >= 0)
			return fail_context(err, "task %d", target.tid);
		if (err)
			return err;
	}
	attacher->proven |= target.tid >= 0 && target.roles == ALL_ROLES;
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
 * Lists the threads again until no new one turns up, and says in *quiet whether that came about.
 * New ones get the roles, though they may have inherited them; with no roles the first ends it.
 */
static int catch_up(struct attacher *attacher, unsigned int roles, bool *quiet)
{
	int quiet_rounds = 0;

	*quiet = false;
	for (int round = 0; !*quiet && round < CATCH_UP_ROUNDS; round++) {
		size_t found;
		int err;

		if (quiet_rounds)
			usleep(QUIET_US);
		err = open_processes(attacher, roles, &found);
		attacher->attachment->has_births |= found > 0;
		if (err || (found && !roles))
			return err;
		attacher->attachment->has_copies |= found > 0;
		quiet_rounds = found ? 0 : quiet_rounds + 1;
		*quiet = quiet_rounds == QUIET_ROUNDS;
	}
	return 0;
}

static int open_root(void *context, pid_t tid, uint32_t root)
{
	return open_target(context, (struct event_target){ tid, ALL_ROLES, .root = root });
}

static void close_root(void *context, uint32_t root)
{
	struct attachment *attachment = ((struct attacher *)context)->attachment;
	size_t kept = 0;

	vec_for_each(descriptor, &attachment->descriptors) {
		if (descriptor->root == root)
			close_descriptor(descriptor);
		else
			attachment->descriptors.items[kept++] = *descriptor;
	}
	attachment->descriptors.count = kept;
}

/*
 * A thread that is born during set-up has inherited all events, some or none. The cheap remedy is
 * to open the sampled events on it too, and to drop the samples that then come twice. But a count
 * that is made twice can't be corrected, and births may never pause. Then the set-up starts over,
 * and follows each thread's lineage.
 */
static int open_listed_processes(struct attacher *attacher)
{
	static const struct lineage_ops ops = { open_root, close_root };
	const unsigned int sampled = ALL_ROLES & ~ROLE_BIT(ROLE_COUNTS);
	struct attachment *attachment = attacher->attachment;
	bool counts_threads = false, complete;
	size_t found;
	int err = open_processes(attacher, ALL_ROLES, &found);

	if (err)
		return err;
	vec_for_each(event, &attacher->plan->events)
		counts_threads |= event->role == ROLE_COUNTS && !event->whole_cpus;
	err = catch_up(attacher, counts_threads ? 0 : sampled, &complete);
	if (err || complete)
		return err;
	attachment_clear(attachment);
	attachment->has_copies = false;
	err = lineage_cover(attacher->tasks, &ops, attacher, &complete);
	if (err || complete)
		return err;
	attachment->in_doubt = attachment->has_copies = true;
	map_clear(&attacher->known, NULL);
	return catch_up(attacher, sampled, &complete);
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

		if (!err && thread_process(*tid, &pid) == 0)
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

	if (a->event != b->event)
		return COMPARE(a->event, b->event);
	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->id, b->id);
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
	int err = cpuset_online(&attacher.online);

	if (err)
		return err;
	err = open_tasks(&attacher);
	map_clear(&attacher.known, NULL);
	attacher.proven = false;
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

static int control_fd(const struct descriptor *descriptor, int fd, unsigned long request)
{
	if (ioctl(fd, request, 0))
		return fail(errno, "cannot switch %s on or off: %m",
			    descriptor->event->counter->name);
	return 0;
}

/* Only a group's leader is opened disabled and switched; its members follow it. */
static int control(const struct descriptor *descriptor, unsigned long request)
{
	const struct planned_event *event = descriptor->event;
	bool left_to_exec = request == PERF_EVENT_IOC_ENABLE && event->timer.enable_on_exec;
	int err = event->attr.disabled ? control_fd(descriptor, descriptor->fd, request) : 0;

	if (err || !event->has_timer || left_to_exec)
		return err;
	return control_fd(descriptor, descriptor->timer_fd, request);
}

/* The id of the event's first descriptor on that CPU, or else on any. */
static uint64_t file_id_for(const struct attachment *attachment, size_t known,
			    const struct descriptor *late)
{
	uint64_t id = 0;

	for (size_t i = 0; i < known; i++) {
		const struct descriptor *early = &attachment->descriptors.items[i];

		if (early->event == late->event && (!id || early->cpu == late->cpu))
			id = early->file_id;
	}
	return id;
}

int attach_cpu(struct attachment *attachment, struct plan *plan, int cpu, uint64_t *first_id)
{
	struct attacher attacher = { attachment, plan };
	size_t known = attachment->descriptors.count;
	int err = 0;

	*first_id = 0;
	vec_for_each(descriptor, &attachment->descriptors) {
		*first_id = MAX(*first_id, descriptor->id + 1);
		/* They still work if they were opened after the CPU came, but before the news. */
		if (!err && descriptor->cpu == cpu && !descriptor->event->counter->uncore)
			err = control(descriptor, PERF_EVENT_IOC_DISABLE);
	}
	if (err)
		return err;
	/* The kernel itself moves an uncore event to another CPU of its socket. */
	err = open_on_cpu(&attacher, &(struct event_target){ -1, ALL_ROLES, .skips_uncore = true },
			  cpu);
	for (size_t i = known; i < attachment->descriptors.count; i++) {
		struct descriptor *late = &attachment->descriptors.items[i];

		late->file_id = file_id_for(attachment, known, late);
	}
	vec_sort(&attachment->descriptors, compare_descriptors);
	return err == -ENODEV ? 0 : err; /* It is offline again. */
}

int attachment_enable_from(const struct attachment *attachment, uint64_t first_id)
{
	vec_for_each(descriptor, &attachment->descriptors) {
		int err =
			descriptor->id < first_id ? 0 : control(descriptor, PERF_EVENT_IOC_ENABLE);

		if (err)
			return err;
	}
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
		close_descriptor(&attachment->descriptors.items[--attachment->descriptors.count]);
	vec_free(&attachment->descriptors);
}
