/* The records about tasks, which any task may have written. */
#include "util/ftrace/decode/threads.h"

#include <sched.h>
#include <sys/param.h>

#include "util/ftrace/decode/membership.h"
#include "util/ftrace/decode/wakeups.h"

/* In sched_switch's prev_state. */
#define SWITCH_DEAD 0x30 /* X or Z */
#define SWITCH_NOT_RUNNABLE 0xff

static void copy_comm(struct task *task, const char *comm)
{
	snprintf(task->comm, sizeof(task->comm), "%.*s", COMM_SIZE - 1, comm);
}

static int decode_new_task(struct threads *threads, const struct ftrace_layout *layout,
			   const char *record, const struct event *event)
{
	struct task child = { .tid = field32(record, layout->new_task.tid) };
	uint64_t flags = field64(record, layout->new_task.clone_flags);
	uint32_t parent_tid = field32(record, layout->tid);
	int err;

	copy_comm(&child, record + layout->new_task.comm);
	err = threads_fork(threads, parent_tid, &child, flags & CLONE_THREAD, event);
	if (err)
		return err;
	return membership_fork(threads, parent_tid, child.tid, flags, event->cpu);
}

/* The unified hierarchy is number 0. The low half of a string's field is its offset. */
static int decode_cgroup_move(struct threads *threads, const struct ftrace_layout *layout,
			      const char *record)
{
	if (field32(record, layout->cgroup_move.hierarchy))
		return 0;
	return membership_move(threads, field32(record, layout->cgroup_move.tid),
			       record + (uint16_t)field32(record, layout->cgroup_move.path));
}

static int decode_rename(struct threads *threads, const struct ftrace_layout *layout,
			 const char *record, uint32_t cpu)
{
	uint32_t tid = field32(record, layout->rename.tid ?: layout->tid);
	struct thread *thread;
	int err = threads_meet(threads, tid, cpu, &thread);

	if (!thread)
		return err;
	/* The events that wait must reach the sink under the old name. */
	err = wakeups_release(threads->calls->wakeups, UINT64_MAX);
	copy_comm(&thread->task, record + layout->rename.comm);
	thread->before_exec = false;
	return err;
}

static void decode_exec(struct threads *threads, const struct ftrace_layout *layout,
			const char *record, uint32_t cpu)
{
	uint32_t old_tid = field32(record, layout->exec.old_tid);
	struct thread *thread = threads_get(threads, old_tid, cpu);

	if (!thread)
		return;
	thread->before_exec = false;
	threads->changed_ids += old_tid != field32(record, layout->tid);
}

/* Accounts for ptool's own turns on the event's CPU. NULL if memory ran out. */
static struct own_time *time_own_turn(struct threads *threads, uint32_t prev_tid, uint32_t next_tid,
				      const struct event *event)
{
	struct own_time *ptool;
	bool was_running;

	while (threads->own_times.count <= event->cpu) {
		if (!vec_add(&threads->own_times))
			return NULL;
	}
	ptool = &threads->own_times.items[event->cpu];
	was_running = ptool->running && own_tids_have(threads->own, prev_tid);
	ptool->running = own_tids_have(threads->own, next_tid);
	/* A switch from one of ptool's threads to another does not end the turn. */
	if (ptool->running && !was_running)
		ptool->since_ns = event->time_ns;
	if (was_running && !ptool->running && ptool->since_ns > threads->calls->lost_until_ns)
		ptool->total_ns += event->time_ns - ptool->since_ns;
	return ptool;
}

static void switch_out(const struct calls *calls, struct thread *thread, bool runnable,
		       struct own_time *ptool, const struct event *event)
{
	if (calls->config->off_cpu)
		thread->off_cpu_ns = event->time_ns;
	thread->preemption = (struct preemption){};
	waits_note_switch_out(thread, runnable, event);
	if (!runnable)
		return;
	thread->preemption = (struct preemption){ event->time_ns, event->cpu, ptool->total_ns };
	if (!ptool->running)
		return;
	ptool->preempted_tid = thread->task.tid;
	if (calls->wakeups)
		wakeups_note_preemption(calls->wakeups, thread);
}

/* For how long a thread that is coming back has waited for the CPU because ptool had it. */
static uint64_t wait_for_ptool(const struct calls *calls, const struct thread *thread,
			       const struct own_time *ptool, uint32_t cpu)
{
	const struct preemption *preemption = &thread->preemption;

	if (preemption->time_ns <= calls->lost_until_ns || preemption->cpu != cpu)
		return 0;
	/* If only ptool's switches are recorded, the thread may have run between two of its turns.
	 */
	if (!calls->config->off_cpu && preemption->time_ns != ptool->since_ns)
		return 0;
	return ptool->total_ns - preemption->own_total_ns;
}

static int switch_in(const struct calls *calls, struct thread *thread, const struct own_time *ptool,
		     const struct event *event)
{
	uint64_t own_ns = wait_for_ptool(calls, thread, ptool, event->cpu);
	struct event own = frames_pause(thread, EVENT_OWN_WORK, own_ns, event);
	uint64_t left_ns = thread->off_cpu_ns;
	uint64_t away_ns = event->time_ns - MIN(left_ns + own_ns, event->time_ns);
	int err = 0;

	/* Under no_sleep_time the kernel has left all of the wait out already. */
	if (own_ns && !calls->config->no_sleep_time)
		frames_discount(thread, thread->preemption.time_ns, own_ns, 0);
	thread->preemption = (struct preemption){};
	thread->off_cpu_ns = 0;
	if (own_ns && own.call.depth)
		err = frames_send(calls, thread, &own);
	/* A gap can hide a whole turn on a CPU. */
	if (!err && left_ns > calls->lost_until_ns)
		err = waits_send(calls, thread, away_ns, event);
	thread->wait = (struct wait){};
	return err;
}

/* Since it was preempted on that CPU. */
static bool has_run_elsewhere(const struct thread *thread, uint32_t cpu)
{
	if (thread->preemption.cpu != cpu || !thread->preemption.time_ns)
		return true;
	return thread->last_cpu != cpu && thread->last_ns > thread->preemption.time_ns;
}

/* ptool hands the CPU to a third task, while the one that it preempted still waits for it. */
static int pass_over(struct threads *threads, const struct own_time *ptool, uint32_t next_tid,
		     const struct event *event)
{
	struct thread *waiting = threads_get(threads, ptool->preempted_tid, event->cpu);

	/* A CPU that goes idle has nobody waiting for it. */
	if (!waiting || !next_tid || has_run_elsewhere(waiting, event->cpu))
		return 0;
	if (threads->calls->config->off_cpu)
		return waits_note_rival(threads, waiting, next_tid, event);
	/* No record will tell of its return, so ptool's turn is taken out of its calls now. */
	return switch_in(threads->calls, waiting, ptool, event);
}

static int decode_switch(struct threads *threads, const struct ftrace_layout *layout,
			 const char *record, const struct event *event)
{
	uint32_t prev_tid = field32(record, layout->sched_switch.prev_tid);
	uint32_t next_tid = field32(record, layout->sched_switch.next_tid);
	uint32_t state = field32(record, layout->sched_switch.prev_state);
	struct own_time *ptool = time_own_turn(threads, prev_tid, next_tid, event);
	struct thread *prev = threads_get(threads, prev_tid, event->cpu);
	struct thread *next = threads_get(threads, next_tid, event->cpu);
	bool runnable = !(state & SWITCH_NOT_RUNNABLE);

	if (!ptool)
		return -ENOMEM;
	if (ptool->preempted_tid && !ptool->running) {
		int err = next_tid == ptool->preempted_tid
				  ? 0
				  : pass_over(threads, ptool, next_tid, event);

		if (err)
			return err;
		ptool->preempted_tid = 0;
	}
	if (prev)
		switch_out(threads->calls, prev, runnable, ptool, event);
	if (prev && waits_note_rival(threads, prev, next_tid, event))
		return -ENOMEM;
	if (next && waits_note_rival(threads, next, prev_tid, event))
		return -ENOMEM;
	if (state & SWITCH_DEAD && threads_end(threads, prev_tid, event->time_ns))
		return -ENOMEM;
	return next ? switch_in(threads->calls, next, ptool, event) : 0;
}

static int decode_waking(struct threads *threads, const struct ftrace_layout *layout,
			 const char *record, const struct event *event)
{
	uint32_t waker_tid = field32(record, layout->tid);
	uint32_t woken_tid = field32(record, layout->waking.tid);
	struct thread *waker = threads_get(threads, waker_tid, event->cpu);
	struct thread *woken = threads_get(threads, woken_tid, event->cpu);

	if (waker && own_tids_have(threads->own, woken_tid))
		wakeups_note_waking(waker);
	return woken ? waits_note_waking(threads, woken, waker_tid, event) : 0;
}

int task_records_decode(struct threads *threads, const struct ftrace_layout *layout,
			enum record_kind kind, const char *record, struct event *event)
{
	switch (kind) {
	case RECORD_NEW_TASK:
		return decode_new_task(threads, layout, record, event);
	case RECORD_RENAME:
		return decode_rename(threads, layout, record, event->cpu);
	case RECORD_EXEC:
		decode_exec(threads, layout, record, event->cpu);
		return 0;
	case RECORD_FREE_TASK:
		return threads_end(threads, field32(record, layout->free_task.tid), event->time_ns);
	case RECORD_SWITCH:
		return decode_switch(threads, layout, record, event);
	case RECORD_CGROUP_MOVE:
		return decode_cgroup_move(threads, layout, record);
	case RECORD_WAKING:
		return decode_waking(threads, layout, record, event);
	default:
		return 0;
	}
}
