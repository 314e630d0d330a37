/*
 * Each task's stack of open calls. It pairs entries with returns, applies the filters that the
 * kernel does not, and sends the sink events that always nest. Private to the decoder.
 */
#pragma once

#include "util/base/clock.h"
#include "util/ftrace/decode/call_cost.h"
#include "util/ftrace/decode/functions.h"
#include "util/model/sink.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define hot_inline inline __attribute__((always_inline))

/* In a record's common_flags. */
#define FLAG_HARDIRQ 0x08
#define FLAG_NMI 0x40

struct graph_frame {
	const struct traced_function *traced;
	uint64_t address; /* as in the record */
	uint64_t start_ns;
	uint64_t own_ns; /* that ptool has taken of it */
	uint64_t number; /* the thread's count of calls, this one included */
	int32_t kernel_depth; /* it skips levels where other tracers have frames, or records were
				 lost */
	uint32_t depth; /* the shown calls around it */
	bool shown;
	bool rooted; /* it is a -G function, or inside one */
	bool pruned; /* it is a -g function, or inside one */
	bool in_irq;
};

/* Where a call began, in its thread's tree. */
struct call_place {
	uint64_t time_ns; /* or 0 */
	uint32_t depth;
};

/* The interrupt or the task switch that a thread is in. See wakeups.h. */
struct wakeup_state {
	struct call_place interrupt, task_switch;
	bool own_interrupt, own_timer, own_switch; /* it has turned out to be for ptool */
};

/* The calls by which a filling buffer asks for its interrupt. See wakeups.c. */
struct wakeup_request {
	struct call_place first;
	uint64_t calls; /* the thread's count of calls at the first */
	bool sending;
};

/* A thread that has left a CPU, though it could run on. */
struct preemption {
	uint64_t time_ns; /* or 0 */
	uint32_t cpu;
	uint64_t own_total_ns; /* for how long ptool had run on that CPU by then */
};

struct thread {
	struct task task;
	VEC(struct graph_frame) frames;
	uint64_t last_ns; /* of its latest call record */
	uint32_t last_cpu;
	uint64_t off_cpu_ns; /* when it left its CPU; or 0 */
	uint64_t woken_ns; /* since when it has been runnable, unless the wait is WAIT_BLOCKED */
	struct wait wait; /* what is known of its present or coming time off the CPU */
	uint64_t ended_ns; /* or 0 */
	uint64_t calls; /* that the kernel has recorded, shown or not */
	struct preemption preemption;
	struct wakeup_state wakeup;
	struct wakeup_request request;
	uint32_t overrun; /* the kernel's count of its calls that were too deep to trace */
	bool announced; /* the sink has had an event of this thread */
	bool stack_due; /* its last hit was sent, so the stack that follows is wanted */
	bool alone; /* what it starts is not followed */
	bool outside; /* the cgroup of --cgroup */
	bool before_exec; /* it is the command, and still runs ptool's code */
};

/* What pairing a call needs besides its thread: the run's filters and its sink. */
struct calls {
	const struct ftrace_config *config;
	struct sink *sink;
	const struct cpuset *cpus; /* -C; or NULL */
	struct wakeups *wakeups; /* which is then the sink; or NULL */
	struct call_cost *cost; /* for tracing_ns without -T; else NULL */
	uint32_t max_depth;
	bool adjusts; /* frames_adjust() has work to do */
	uint64_t lost_until_ns; /* the end of the latest gap in any CPU's records; or 0 */
};

/* What an exit record says. */
struct call_exit {
	uint64_t address;
	uint64_t call_ns; /* these two are always on the local clock */
	uint64_t return_ns;
	uint64_t record_ns;
	int32_t kernel_depth;
};

/* Allows for the time that the kernel takes to write an exit, and for drift between two clocks. */
#define CLOCK_SLACK_NS (100 * NS_PER_US)

/* On the records' clock, a time just before that of the call's entry. */
static inline uint64_t frames_call_time(const struct calls *calls, const struct call_exit *exit)
{
	if (!calls->config->monotonic)
		return exit->call_ns;
	return exit->record_ns - (exit->return_ns - exit->call_ns) - CLOCK_SLACK_NS;
}

/* Sends an event of the thread's. */
static inline int frames_send(const struct calls *calls, struct thread *thread, struct event *event)
{
	thread->announced = true;
	event->task = &thread->task;
	return calls->sink->ops->event(calls->sink, event);
}

static inline struct graph_frame *frames_top(const struct thread *thread)
{
	return thread->frames.count ? &thread->frames.items[thread->frames.count - 1] : NULL;
}

/* The depth that a new call of the thread would have. */
static inline uint32_t frames_depth(const struct thread *thread)
{
	const struct graph_frame *top = frames_top(thread);

	return top ? top->depth + top->shown : 0;
}

/* Closes the calls at kernel_depth and deeper as EVENT_MISSED or EVENT_UNFINISHED. */
int frames_abandon(const struct calls *calls, struct thread *thread, int32_t kernel_depth,
		   enum event_type type, const struct event *when);

/* Whether the exit can only be that of the thread's innermost call, judged by its start time. */
bool frames_expects(const struct calls *calls, const struct thread *thread,
		    const struct call_exit *exit);

/* The calls that were open before time_ns have lost that time, and that many calls, to ptool. */
void frames_discount(struct thread *thread, uint64_t time_ns, uint64_t ns, uint64_t count);

/* An EVENT_OFF_CPU or EVENT_OWN_WORK that ends at when. Its depth is 0 outside the shown calls. */
struct event frames_pause(const struct thread *thread, enum event_type type, uint64_t ns,
			  const struct event *when);

/* Completes the times of a closing event, in the runs that need more than the kernel's duration. */
void frames_adjust(const struct calls *calls, const struct thread *thread,
		   const struct graph_frame *frame, struct event *event);

/*
 * The functions below take an event that has its record's CPU, time and flags, and fill in the
 * rest. Those that every call passes through are inline.
 */

/* A call that the function tracer saw. Returns 1 if it was sent, 0 if it is filtered out. */
int frames_hit(const struct calls *calls, struct thread *thread,
	       const struct traced_function *traced, struct event *event);

static inline bool frames_in_irq(const struct event *event)
{
	return event->flags & (FLAG_HARDIRQ | FLAG_NMI);
}

/* The filters that look at the call alone, and not at those around it. */
static inline bool frames_pass(const struct calls *calls, struct thread *thread,
			       const struct traced_function *traced, uint32_t cpu)
{
	if (unlikely(thread->before_exec)) {
		if (!traced->execve && !calls->lost_until_ns)
			return false;
		thread->before_exec = false;
	}
	return traced->wanted && !thread->outside && (!calls->cpus || cpuset_has(calls->cpus, cpu));
}

static inline int frames_send_call(const struct calls *calls, struct thread *thread,
				   const struct graph_frame *frame, enum event_type type,
				   struct event *event)
{
	if (!frame->shown)
		return 0;
	event->type = type;
	event->call.function = &frame->traced->function;
	event->call.depth = frame->depth;
	event->call.start_ns = frame->start_ns;
	event->call.in_irq = frame->in_irq;
	return frames_send(calls, thread, event);
}

/*
 * Linux 6.1 lowers the task's depth before it writes the exit, so the calls of an interrupt in
 * between have the depth of the call that is returning. If no record was lost, that is the cause.
 */
static inline bool frames_still_returning(const struct calls *calls,
					  const struct graph_frame *frame, int32_t kernel_depth)
{
	return frame->kernel_depth == kernel_depth && frame->start_ns > calls->lost_until_ns;
}

static hot_inline int frames_enter(const struct calls *calls, struct thread *thread,
				   const struct traced_function *traced, uint64_t address,
				   int32_t kernel_depth, struct event *event)
{
	struct graph_frame *frame = frames_top(thread);
	bool rooted = traced->root, pruned = traced->pruned;
	uint32_t depth = 0;

	/* Open calls that the kernel's depth shows to be over have lost their returns. */
	if (unlikely(frame && frame->kernel_depth >= kernel_depth) &&
	    !frames_still_returning(calls, frame, kernel_depth)) {
		int err = frames_abandon(calls, thread, kernel_depth, EVENT_MISSED, event);

		if (err)
			return err;
		frame = frames_top(thread);
	}
	if (frame) {
		depth = frame->depth + frame->shown;
		rooted |= frame->rooted;
		pruned |= frame->pruned;
	}
	if (unlikely(thread->frames.count == thread->frames.capacity))
		frame = vec_add(&thread->frames);
	else
		frame = &thread->frames.items[thread->frames.count++];
	if (!frame)
		return -ENOMEM;
	frame->traced = traced;
	frame->address = address;
	frame->start_ns = event->time_ns;
	frame->own_ns = 0;
	frame->number = ++thread->calls;
	frame->kernel_depth = kernel_depth;
	frame->depth = depth;
	frame->rooted = rooted;
	frame->pruned = pruned;
	frame->in_irq = frames_in_irq(event);
	frame->shown = frames_pass(calls, thread, traced, event->cpu) && rooted && !pruned &&
		       depth < calls->max_depth;
	if (calls->sink->ignores_entries)
		return 0;
	return frames_send_call(calls, thread, frame, EVENT_ENTER, event);
}

static inline bool frames_match(const struct graph_frame *frame, const struct call_exit *exit)
{
	return frame && frame->address == exit->address &&
	       frame->kernel_depth == exit->kernel_depth;
}

/* Closes the thread's innermost call if the exit ends it; else returns 1. */
static hot_inline int frames_return(const struct calls *calls, struct thread *thread,
				    const struct call_exit *exit, struct event *event)
{
	const struct graph_frame *frame = frames_top(thread);
	uint64_t from_ns;

	if (unlikely(!frames_match(frame, exit)))
		return 1;
	/* Across a gap, this can be the end of a later call of the same function. */
	if (unlikely(frame->start_ns <= calls->lost_until_ns) &&
	    frames_call_time(calls, exit) > frame->start_ns)
		return 1;
	thread->frames.count--;
	from_ns = exit->call_ns + frame->own_ns;
	event->call.duration_ns = exit->return_ns > from_ns ? exit->return_ns - from_ns : 0;
	if (unlikely(calls->adjusts))
		frames_adjust(calls, thread, frame, event);
	return frames_send_call(calls, thread, frame, EVENT_RETURN, event);
}
