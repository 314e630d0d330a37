#include "util/ftrace/decode/threads.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/ftrace/decode/membership.h"

/* How long a task that has ended is kept, in case only its id went, as in an exec. */
#define LINGER_NS NS_PER_SEC

static struct thread *create(struct threads *threads, const struct task *task, uint32_t cpu)
{
	autofree struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread || map_put(&threads->by_key, threads_key(task->tid, cpu), thread)) {
		fail_nomem();
		return NULL;
	}
	thread->task = *task;
	return take_ptr(thread);
}

struct thread *threads_add(struct threads *threads, uint32_t tid, uint32_t cpu)
{
	struct thread *thread = threads_get(threads, tid, cpu);
	struct task task = { .tid = tid };

	if (thread)
		return thread;
	if (!tid)
		strcpy(task.comm, "<idle>");
	else if (threads->describe)
		threads->describe(&task);
	thread = create(threads, &task, cpu);
	if (thread)
		membership_meet(threads, thread);
	return thread;
}

/*
 * The kernel's filter is not the last word. It can't leave children out while it keeps threads in,
 * and Linux 6.1 lets the end of any task's switch to a traced one through. So a task is followed
 * only from the record of its start, unless that record may have been lost.
 */
static bool in_scope(const struct threads *threads, uint32_t tid)
{
	const struct tasks *tasks = threads->calls->config->tasks;

	if (own_tids_have(threads->own, tid))
		return false;
	if (tasks->scope == TASKS_ALL)
		return true;
	return tid && threads->calls->lost_until_ns && !tasks->no_inherit && !tasks->tids.count;
}

int threads_meet(struct threads *threads, uint32_t tid, uint32_t cpu, struct thread **thread)
{
	*thread = threads_get(threads, tid, cpu);
	if (*thread || !in_scope(threads, tid))
		return 0;
	*thread = threads_add(threads, tid, cpu);
	return *thread ? 0 : -ENOMEM;
}

/* If the task has been silent since a gap, its returns may lie in the gap. */
static int close_calls(const struct threads *threads, struct thread *thread, uint32_t cpu,
		       uint64_t time_ns)
{
	bool certain = thread->last_ns > threads->calls->lost_until_ns;

	return frames_abandon(threads->calls, thread, INT32_MIN,
			      certain ? EVENT_UNFINISHED : EVENT_MISSED,
			      &(struct event){ .cpu = cpu, .time_ns = time_ns });
}

static int release(const struct threads *threads, struct thread *thread)
{
	struct event end = { .type = EVENT_TASK_END, .time_ns = thread->last_ns };
	int err = thread->announced ? frames_send(threads->calls, thread, &end) : 0;

	vec_free(&thread->frames);
	free(thread);
	return err;
}

static int retire(struct threads *threads, struct thread *thread)
{
	int err = close_calls(threads, thread, thread->last_cpu, thread->last_ns);

	if (err)
		return err;
	return release(threads, map_remove(&threads->by_key, thread->task.tid));
}

int threads_fork(struct threads *threads, uint32_t parent_tid, const struct task *child,
		 bool is_thread, const struct event *when)
{
	const struct tasks *tasks = threads->calls->config->tasks;
	struct thread *previous_owner = child->tid ? threads_get(threads, child->tid, 0) : NULL;
	struct thread *parent, *thread;
	int err;

	/* The child was in the list at the start, but its parent had gone by then. */
	if (previous_owner && when->time_ns < threads->listed_ns &&
	    !threads_get(threads, parent_tid, when->cpu))
		return 0;
	err = previous_owner ? retire(threads, previous_owner) : 0;
	if (err || !child->tid)
		return err;
	parent = threads_get(threads, parent_tid, when->cpu);
	if (tasks->scope == TASKS_ALL) {
		if (is_thread)
			err = threads_meet(threads, parent_tid, when->cpu, &parent);
	} else if (!parent || parent->alone || (tasks->no_inherit && !is_thread)) {
		return 0;
	}
	thread = err ? NULL : create(threads, child, when->cpu);
	if (!thread)
		return -ENOMEM;
	thread->task.pid = is_thread && parent ? parent->task.pid : child->tid;
	return 0;
}

static void swap_ids(struct thread *caller, struct thread *leader, struct map_entry *caller_slot,
		     struct map_entry *leader_slot)
{
	uint32_t tid = caller->task.tid;
	bool ended = caller->ended_ns;

	caller_slot->value = leader;
	leader_slot->value = caller;
	caller->task.tid = leader->task.tid;
	leader->task.tid = tid;
	/* The records of the rename and the end had the new ids, so each hit the other thread. */
	memcpy(caller->task.comm, leader->task.comm, sizeof(caller->task.comm));
	caller->ended_ns = 0;
	leader->ended_ns = ended ? leader->last_ns : 0;
}

struct thread *threads_follow_exec(struct threads *threads, struct thread *thread,
				   const struct call_exit *exit)
{
	struct map_entry *own = NULL, *other = NULL;
	struct thread *caller;

	map_for_each(entry, &threads->by_key) {
		const struct thread *candidate = entry->value;

		if (candidate == thread)
			own = entry;
		else if (candidate->task.tid && frames_expects(threads->calls, candidate, exit))
			other = entry;
	}
	if (!own || !other || !thread->task.tid)
		return NULL;
	caller = other->value;
	swap_ids(caller, thread, other, own);
	return caller;
}

int threads_end(struct threads *threads, uint32_t tid, uint64_t time_ns)
{
	struct thread *thread = tid ? threads_get(threads, tid, 0) : NULL;

	if (!thread || thread->ended_ns)
		return 0;
	thread->ended_ns = time_ns;
	return vec_push(&threads->ended, tid);
}

int threads_sweep(struct threads *threads, uint64_t now_ns)
{
	size_t kept = 0;
	int err = 0;

	vec_for_each(tid, &threads->ended) {
		struct thread *thread = threads_get(threads, *tid, 0);

		if (err || !thread || !thread->ended_ns)
			continue;
		if (thread->last_ns > thread->ended_ns)
			thread->ended_ns = 0; /* the id lives on in another task */
		else if (thread->ended_ns + LINGER_NS < now_ns)
			err = retire(threads, thread);
		else
			threads->ended.items[kept++] = *tid;
	}
	threads->ended.count = kept;
	return err;
}

/* A task that is off its CPU at the end of the run has no record of coming back. */
static int end_last_wait(const struct threads *threads, struct thread *thread, uint64_t end_ns)
{
	const struct event end = { .cpu = thread->last_cpu, .time_ns = end_ns };

	if (thread->off_cpu_ns <= threads->calls->lost_until_ns || thread->off_cpu_ns >= end_ns)
		return 0;
	/* A wake-up from before it left the CPU was for an earlier attempt to sleep. */
	if (thread->woken_ns < thread->off_cpu_ns)
		thread->wait = (struct wait){};
	return waits_send(threads->calls, thread, end_ns - thread->off_cpu_ns, &end);
}

int threads_finish(struct threads *threads, uint64_t now_ns)
{
	map_for_each(entry, &threads->by_key) {
		struct thread *thread = entry->value;
		uint64_t end_ns = thread->ended_ns ? thread->last_ns : now_ns;
		int err = end_last_wait(threads, thread, end_ns);

		if (err)
			return err;
		err = close_calls(threads, thread, thread->last_cpu, end_ns);
		if (err)
			return err;
	}
	return 0;
}

void threads_clear(struct threads *threads)
{
	map_for_each(entry, &threads->by_key)
		release(threads, entry->value);
	map_clear(&threads->by_key, NULL);
	map_clear(&threads->joined, NULL);
	vec_free(&threads->ended);
	vec_free(&threads->own_times);
	intern_pool_clear(&threads->names);
}
