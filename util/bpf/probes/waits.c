/* The ready-made pairs that time a task's own waits: in system calls, for locks and for a CPU. */
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/bpf/probes/pair_links.h"
#include "util/sys/cgroup.h"

struct thread_pair {
	enum probe_kind kind;
	const struct bpf_program *begin;
	const char *begin_event;
	const struct bpf_program *end;
	const char *end_event;
};

static int attach_thread_pair(struct tracker *tracker, const struct thread_pair *pair)
{
	const struct site *site = pair_site_of(tracker, pair->kind);
	struct pair_link begin = pair_link_of(tracker, site, false);
	struct pair_link end = pair_link_of(tracker, site, true);
	/* Only its record has a system call's arguments in one place on all machines. */
	bool needs_record = pair->kind == PROBE_SYSCALLS && begin.constants[PAIR_FILLS_SOURCE];
	int err = pair_link_event(&end, pair->end, pair->end_event, false);

	if (err)
		return err;
	err = pair_link_event(&begin, pair->begin, pair->begin_event, needs_record);
	if (err)
		return err;
	return pair_watch_skips(&begin, &end);
}

static void choose_for_syscalls(const struct object *object)
{
	object_want_program(object->skeleton->progs.ptool_sys_enter);
	object_want_program(object->skeleton->progs.ptool_sys_exit);
}

static int attach_syscalls(struct tracker *tracker, struct attach_outcome *outcome)
{
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	const struct thread_pair pair = { PROBE_SYSCALLS, skeleton->progs.ptool_sys_enter,
					  "raw_syscalls:sys_enter", skeleton->progs.ptool_sys_exit,
					  "raw_syscalls:sys_exit" };

	attach_note_engine(outcome, "tracepoint");
	return attach_thread_pair(tracker, &pair);
}

const struct call_kind syscalls_kind = { PROBE_SYSCALLS, choose_for_syscalls, attach_syscalls };

static void choose_for_locks(const struct object *object)
{
	object_want_program(object->skeleton->progs.ptool_lock_wait);
	object_want_program(object->skeleton->progs.ptool_lock_got);
}

static int attach_locks(struct tracker *tracker, struct attach_outcome *outcome)
{
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	const struct thread_pair pair = { PROBE_LOCKS, skeleton->progs.ptool_lock_wait,
					  "lock:contention_begin", skeleton->progs.ptool_lock_got,
					  "lock:contention_end" };

	attach_note_engine(outcome, "tracepoint");
	return attach_thread_pair(tracker, &pair);
}

const struct call_kind locks_kind = { PROBE_LOCKS, choose_for_locks, attach_locks };

static void choose_for_runqueue(const struct object *object)
{
	object_want_program(object->skeleton->progs.ptool_runnable);
	object_want_program(object->skeleton->progs.ptool_running);
}

/* A cgroup's id is the inode number of its folder. */
static int set_cgroup_id(const struct object *object, const char *path)
{
	autoclose int cgroup = cgroup_open(path);
	struct stat status;

	if (cgroup < 0)
		return fail_context(cgroup, "--cgroup '%s'", path);
	if (fstat(cgroup, &status))
		return fail(errno, "cannot read the cgroup %s: %m", path);
	object->skeleton->bss->counted_cgroup_id = status.st_ino;
	return 0;
}

static int attach_runqueue(struct tracker *tracker, struct attach_outcome *outcome)
{
	static const char *const wakeups[] = { "sched:sched_wakeup", "sched:sched_wakeup_new" };
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	const struct site *site = pair_site_of(tracker, PROBE_RUNQUEUE);
	const char *cgroup = tracker->object.config->tasks->cgroup;
	struct pair_link begin = pair_link_of(tracker, site, false);
	struct pair_link end = pair_link_of(tracker, site, true);
	int err = cgroup ? set_cgroup_id(&tracker->object, cgroup) : 0;

	if (err)
		return err;
	attach_note_engine(outcome, "tracepoint");
	err = pair_link_typed(&end, skeleton->progs.ptool_running, "sched:sched_switch");
	if (err)
		return pair_link_fail(err, "sched:sched_switch");
	for (size_t i = 0; i < ARRAY_SIZE(wakeups); i++) {
		err = pair_link_typed(&begin, skeleton->progs.ptool_runnable, wakeups[i]);
		if (err)
			return pair_link_fail(err, wakeups[i]);
	}
	return 0;
}

const struct call_kind runqueue_kind = { PROBE_RUNQUEUE, choose_for_runqueue, attach_runqueue };
