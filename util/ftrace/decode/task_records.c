/* The records about tasks, which any task may have written. */
#include "util/ftrace/decode/threads.h"

#include <sched.h>

#define SWITCH_DEAD 0x30 /* X or Z, in sched_switch's prev_state */

static void copy_comm(struct task *task, const char *comm)
{
	snprintf(task->comm, sizeof(task->comm), "%.*s", COMM_SIZE - 1, comm);
}

static int decode_new_task(struct threads *threads, const struct ftrace_layout *layout,
			   const char *record, const struct event *event)
{
	struct task child = { .tid = field32(record, layout->new_task.tid) };

	copy_comm(&child, record + layout->new_task.comm);
	return threads_fork(threads, field32(record, layout->tid), &child,
			    field32(record, layout->new_task.clone_flags) & CLONE_THREAD, event);
}

static int decode_rename(struct threads *threads, const struct ftrace_layout *layout,
			 const char *record, uint32_t cpu)
{
	uint32_t tid = field32(record, layout->rename.tid ?: layout->tid);
	struct thread *thread;
	int err = threads_meet(threads, tid, cpu, &thread);

	if (thread) {
		copy_comm(&thread->task, record + layout->rename.comm);
		thread->before_exec = false;
	}
	return err;
}

static int decode_switch(struct threads *threads, const struct ftrace_layout *layout,
			 const char *record, struct event *event)
{
	uint32_t prev_tid = field32(record, layout->sched_switch.prev_tid);
	struct thread *prev = threads_get(threads, prev_tid, event->cpu);
	struct thread *next =
		threads_get(threads, field32(record, layout->sched_switch.next_tid), event->cpu);
	uint64_t left_ns = next ? next->off_cpu_ns : 0;

	if (prev)
		prev->off_cpu_ns = event->time_ns;
	if (field32(record, layout->sched_switch.prev_state) & SWITCH_DEAD &&
	    threads_end(threads, prev_tid, event->time_ns))
		return -ENOMEM;
	if (!next)
		return 0;
	next->off_cpu_ns = 0;
	/* A gap can hide a whole turn on a CPU. */
	if (left_ns <= threads->calls->lost_until_ns || !frames_depth(next))
		return 0;
	event->type = EVENT_OFF_CPU;
	event->call = (struct call_event){ .depth = frames_depth(next),
					   .start_ns = left_ns,
					   .duration_ns = event->time_ns - left_ns };
	return frames_send(threads->calls, next, event);
}

int task_records_decode(struct threads *threads, const struct ftrace_layout *layout,
			enum record_kind kind, const char *record, struct event *event)
{
	switch (kind) {
	case RECORD_NEW_TASK:
		return decode_new_task(threads, layout, record, event);
	case RECORD_RENAME:
		return decode_rename(threads, layout, record, event->cpu);
	case RECORD_FREE_TASK:
		return threads_end(threads, field32(record, layout->free_task.tid), event->time_ns);
	case RECORD_SWITCH:
		return decode_switch(threads, layout, record, event);
	default:
		return 0;
	}
}
