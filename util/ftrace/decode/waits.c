/* What a thread's time off the CPU was: blocked or runnable, and who was to blame. */
#include <sys/param.h>

#include "util/ftrace/decode/threads.h"

#define FLAG_SOFTIRQ 0x10

/* An id can pass to another task, and a task can change its name. */
#define STRANGER_NS NS_PER_SEC

/* Describing a task reads files, so the latest few are remembered. */
static const struct task *find_stranger(struct threads *threads, uint32_t tid, uint64_t time_ns)
{
	struct stranger *stranger = &threads->strangers[tid % STRANGERS];

	if (stranger->task.tid != tid || time_ns > stranger->described_ns + STRANGER_NS) {
		*stranger = (struct stranger){ .task.tid = tid, .described_ns = time_ns };
		if (threads->describe)
			threads->describe(&stranger->task);
	}
	return &stranger->task;
}

static int blame_task(struct threads *threads, struct wait *wait, uint32_t tid,
		      const struct event *event)
{
	const struct thread *thread = threads_get(threads, tid, event->cpu);
	const struct task *task =
		thread ? &thread->task : find_stranger(threads, tid, event->time_ns);

	wait->by_tid = tid;
	wait->by_comm = intern(&threads->names, task->comm);
	return wait->by_comm ? 0 : -ENOMEM;
}

/* Only these threads' waits are sent, so only theirs are worth a name. */
static bool is_in_call(const struct threads *threads, const struct thread *thread)
{
	return threads->calls->config->wakers && frames_depth(thread);
}

int waits_note_waking(struct threads *threads, struct thread *thread, uint32_t waker_tid,
		      const struct event *event)
{
	/* A task that was preempted on its way to sleep gets a wake-up, and was never blocked. */
	if (!is_in_call(threads, thread) || thread->wait.end == WAIT_PREEMPTED)
		return 0;
	thread->woken_ns = event->time_ns;
	/* In an interrupt, the record's task is a bystander. */
	if (frames_in_irq(event) || (!waker_tid && !(event->flags & FLAG_SOFTIRQ))) {
		thread->wait = (struct wait){ .end = WAIT_WOKEN_BY_INTERRUPT };
		return 0;
	}
	if (event->flags & FLAG_SOFTIRQ) {
		thread->wait = (struct wait){ .end = WAIT_WOKEN_BY_SOFTIRQ };
		return 0;
	}
	thread->wait = (struct wait){ .end = WAIT_WOKEN_BY_TASK };
	return blame_task(threads, &thread->wait, waker_tid, event);
}

void waits_note_switch_out(struct thread *thread, bool runnable, const struct event *event)
{
	if (runnable) {
		thread->woken_ns = event->time_ns;
		thread->wait = (struct wait){ .end = WAIT_PREEMPTED };
	} else if (thread->wait.end == WAIT_PREEMPTED) {
		/* The record of its return from an earlier preemption was lost. */
		thread->wait = (struct wait){};
	}
}

int waits_note_rival(struct threads *threads, struct thread *thread, uint32_t tid,
		     const struct event *event)
{
	if (!is_in_call(threads, thread) || thread->wait.end != WAIT_PREEMPTED)
		return 0;
	/* ptool's own turn is left out of the wait. */
	if (!tid || own_tids_have(threads->own, tid))
		return 0;
	return blame_task(threads, &thread->wait, tid, event);
}

int waits_send(const struct calls *calls, struct thread *thread, uint64_t ns,
	       const struct event *when)
{
	struct event event = frames_pause(thread, EVENT_OFF_CPU, ns, when);

	if (!ns || !event.call.depth)
		return 0;
	event.call.wait = thread->wait;
	if (thread->wait.end != WAIT_BLOCKED && thread->woken_ns < when->time_ns)
		event.call.wait.runnable_ns = MIN(when->time_ns - thread->woken_ns, ns);
	return frames_send(calls, thread, &event);
}
