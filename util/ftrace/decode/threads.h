/* Which tasks the run follows, as they start, exec and end. Private to the decoder. */
#pragma once

#include "util/ftrace/decode/frames.h"
#include "util/ftrace/decode/layout.h"

/* When ptool itself has run on a CPU. */
struct own_time {
	uint64_t total_ns;
	uint64_t since_ns; /* the start of its latest turn */
	uint32_t preempted_tid; /* the task from which its present turn took the CPU; or 0 */
	bool running;
};

#define STRANGERS 64

/* A task that the run does not follow, and that ended a wait or had a CPU. */
struct stranger {
	struct task task;
	uint64_t described_ns;
};

/* Ids are the kernel's global ones. */
struct threads {
	const struct calls *calls;
	struct map by_key; /* owns them */
	VEC(uint32_t) ended;
	const struct own_tids *own;
	uint64_t listed_ns; /* the tasks that were followed from the start were born by then */
	uint64_t changed_ids; /* followed threads that called execve, and were not their leader */
	VEC(struct own_time) own_times; /* by CPU */
	struct stranger strangers[STRANGERS]; /* by a hash of their ids */
	struct intern_pool names; /* of the tasks that waits blame */
	/* Fills in the pid and the name of a task that was there before the run; or NULL. */
	void (*describe)(struct task *task);
	char *(*cgroup_of)(pid_t tid); /* or NULL */
	struct map joined; /* the ids that have moved into the cgroup, for threads not met yet */
};

/* Every idle task has the id 0. */
static inline uint64_t threads_key(uint32_t tid, uint32_t cpu)
{
	return tid ?: (uint64_t)(cpu + 1) << 32;
}

/* NULL if the run does not follow the task, or has not met it yet. */
static inline struct thread *threads_get(const struct threads *threads, uint32_t tid, uint32_t cpu)
{
	return map_get(&threads->by_key, threads_key(tid, cpu));
}

/* Follows a task that is already running. Returns NULL with the error recorded. */
struct thread *threads_add(struct threads *threads, uint32_t tid, uint32_t cpu);

/* Finds a task that turns up in a record, or starts to follow it. NULL if it is out of scope. */
int threads_meet(struct threads *threads, uint32_t tid, uint32_t cpu, struct thread **thread);

/* A task has started another. when has the CPU and the time. */
int threads_fork(struct threads *threads, uint32_t parent_tid, const struct task *child,
		 bool is_thread, const struct event *when);

/*
 * A thread that calls exec swaps ids with its process's leader, and no record says so in time. If
 * another thread expects this exit, the two are swapped, and that one is returned; else NULL.
 */
struct thread *threads_follow_exec(struct threads *threads, struct thread *thread,
				   const struct call_exit *exit);

/* Notes that a task is gone. It is kept for a while, in case it was only its id that went. */
int threads_end(struct threads *threads, uint32_t tid, uint64_t time_ns);

/* Closes the calls of the tasks that have been gone for long enough, and forgets them. */
int threads_sweep(struct threads *threads, uint64_t now_ns);

/* Closes every open call, at the end of the run. */
int threads_finish(struct threads *threads, uint64_t now_ns);

/* Forgets every task, and tells the sink. */
void threads_clear(struct threads *threads);

/* A waking can come just before the thread leaves its CPU, as well as after. */
int waits_note_waking(struct threads *threads, struct thread *thread, uint32_t waker_tid,
		      const struct event *event);

void waits_note_switch_out(struct thread *thread, bool runnable, const struct event *event);

/*
 * The task that takes the thread's CPU, and later the one that gives it back. The switches between
 * are not recorded. The last is blamed, since the first is often a kernel thread's short turn.
 */
int waits_note_rival(struct threads *threads, struct thread *thread, uint32_t tid,
		     const struct event *event);

/* Sends the EVENT_OFF_CPU of a wait that ends at when, if the thread is in a shown call. */
int waits_send(const struct calls *calls, struct thread *thread, uint64_t ns,
	       const struct event *when);

/*
 * Takes a record about a task's start, name, waking, switch or end, and ignores any other kind.
 * event has the record's CPU, time and flags.
 */
int task_records_decode(struct threads *threads, const struct ftrace_layout *layout,
			enum record_kind kind, const char *record, struct event *event);
