#include "util/ftrace/decode/membership.h"

#include <linux/sched.h>

#include "util/base/text.h"

static bool is_inside(const struct threads *threads, const char *path)
{
	const char *cgroup = threads->calls->config->cgroup_path;
	size_t length = strlen(cgroup);

	return text_starts_with(path, cgroup) &&
	       (cgroup[length - 1] == '/' || !path[length] || path[length] == '/');
}

int membership_start(struct threads *threads, const pid_list *tids)
{
	vec_for_each(tid, tids) {
		struct thread *thread;
		int err = threads_meet(threads, *tid, 0, &thread);

		if (err)
			return err;
		if (thread)
			thread->outside = false;
	}
	return 0;
}

void membership_meet(const struct threads *threads, struct thread *thread)
{
	thread->outside = threads->calls->config->cgroup_path &&
			  !map_get(&threads->joined, thread->task.pid) &&
			  !map_get(&threads->joined, thread->task.tid);
}

/* No record says which cgroup CLONE_INTO_CGROUP named, so the child is asked while it lives. */
int membership_fork(struct threads *threads, uint32_t parent_tid, uint32_t child_tid,
		    uint64_t clone_flags, uint32_t cpu)
{
	struct thread *child = child_tid ? threads_get(threads, child_tid, cpu) : NULL, *parent;
	autofree char *path = NULL;
	int err;

	map_remove(&threads->joined, child_tid);
	if (!child || !threads->calls->config->cgroup_path)
		return 0;
	err = threads_meet(threads, parent_tid, cpu, &parent);
	child->outside = !parent || parent->outside;
	if ((clone_flags & CLONE_INTO_CGROUP) && threads->cgroup_of)
		path = threads->cgroup_of(child_tid);
	if (path)
		child->outside = !is_inside(threads, path);
	return err;
}

int membership_move(struct threads *threads, uint32_t tid, const char *path)
{
	bool inside = is_inside(threads, path);

	map_for_each(entry, &threads->by_key) {
		struct thread *thread = entry->value;

		if (thread->task.tid == tid || thread->task.pid == tid)
			thread->outside = !inside;
	}
	if (inside)
		return map_put(&threads->joined, tid, threads);
	map_remove(&threads->joined, tid);
	return 0;
}
