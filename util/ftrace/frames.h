/*
 * Each task's stack of open calls. It pairs entries with returns, applies the filters that the
 * kernel does not, and sends the sink events that always nest. Private to the decoder.
 */
#pragma once

#include "util/ftrace/functions.h"

struct frame {
	const struct traced_function *traced;
	uint64_t address; /* as in the record */
	uint64_t start_ns;
	int32_t kernel_depth; /* has gaps, where other tracers have frames or records were lost */
	uint32_t depth; /* the shown calls around it */
	bool shown;
	bool rooted; /* it is a -G function, or inside one */
	bool pruned; /* it is a -g function, or inside one */
	bool in_irq;
};

struct thread {
	struct task task;
	VEC(struct frame) frames;
	uint64_t last_ns; /* of its latest call record */
	uint32_t last_cpu;
	uint64_t off_cpu_ns; /* when it left its CPU; or 0 */
	uint64_t ended_ns; /* or 0 */
	uint32_t overrun; /* the kernel's count of its calls that were too deep to trace */
	bool announced; /* the sink has had an event of it */
	bool stack_due; /* its last hit was sent, so the stack that follows is wanted */
	bool alone; /* what it starts is not followed */
	bool before_exec; /* it is the command, and still runs ptool's code */
};

struct calls {
	const struct ftrace_config *config;
	struct sink *sink;
	uint64_t lost_until_ns; /* the end of the latest gap in any CPU's records; or 0 */
};

/* What an exit record says. */
struct call_exit {
	uint64_t address;
	uint64_t call_ns;
	uint64_t return_ns;
	int32_t kernel_depth;
};

/* Sends an event of the thread's. */
static inline int frames_send(const struct calls *calls, struct thread *thread, struct event *event)
{
	thread->announced = true;
	event->task = &thread->task;
	return calls->sink->ops->event(calls->sink, event);
}

/* The depth that a new call of the thread would have. */
static inline uint32_t frames_depth(const struct thread *thread)
{
	const struct frame *top;

	if (!thread->frames.count)
		return 0;
	top = &thread->frames.items[thread->frames.count - 1];
	return top->depth + top->shown;
}

/*
 * Below, event comes with what its record says, and the functions fill in the rest.
 */

/* A call that the function tracer saw. Returns 1 if it was sent, 0 if it is filtered out. */
int frames_hit(const struct calls *calls, struct thread *thread,
	       const struct traced_function *traced, struct event *event);

int frames_enter(const struct calls *calls, struct thread *thread,
		 const struct traced_function *traced, uint64_t address, int32_t kernel_depth,
		 struct event *event);

/* Closes the call that the exit ends. Returns 1 if the thread has no such open call. */
int frames_return(const struct calls *calls, struct thread *thread, const struct call_exit *exit,
		  struct event *event);

/* Whether the exit can only be that of the thread's innermost call, judged by its start time. */
bool frames_expects(const struct thread *thread, const struct call_exit *exit);

/* Closes the calls at kernel_depth and deeper as EVENT_MISSED or EVENT_UNFINISHED. */
int frames_abandon(const struct calls *calls, struct thread *thread, int32_t kernel_depth,
		   enum event_type type, const struct event *when);
