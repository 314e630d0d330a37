#include "util/ftrace/frames.h"

#include "util/base/clock.h"

/* In a record's common_flags. */
#define FLAG_HARDIRQ 0x08
#define FLAG_NMI 0x40

static struct frame *innermost(const struct thread *thread)
{
	return thread->frames.count ? &thread->frames.items[thread->frames.count - 1] : NULL;
}

static bool in_irq(const struct event *event)
{
	return event->flags & (FLAG_HARDIRQ | FLAG_NMI);
}

/* The filters that look at the call alone, and not at those around it. */
static bool passes(const struct calls *calls, struct thread *thread,
		   const struct traced_function *traced, uint32_t cpu)
{
	const struct tasks *tasks = calls->config->tasks;

	if (thread->before_exec) {
		if (!traced->execve && !calls->lost_until_ns)
			return false;
		thread->before_exec = false;
	}
	return traced->wanted && (!tasks->has_cpus || cpuset_has(&tasks->cpus, cpu));
}

int frames_hit(const struct calls *calls, struct thread *thread,
	       const struct traced_function *traced, struct event *event)
{
	if (!passes(calls, thread, traced, event->cpu))
		return 0;
	event->type = EVENT_HIT;
	event->call.function = &traced->function;
	event->call.start_ns = event->time_ns;
	event->call.in_irq = in_irq(event);
	return frames_send(calls, thread, event) ?: 1;
}

static inline int send_frame(const struct calls *calls, struct thread *thread,
			     const struct frame *frame, enum event_type type, struct event *event)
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

int frames_abandon(const struct calls *calls, struct thread *thread, int32_t kernel_depth,
		   enum event_type type, const struct event *when)
{
	const struct frame *frame;
	int err = 0;

	while (!err && (frame = innermost(thread)) && frame->kernel_depth >= kernel_depth) {
		struct event event = { .cpu = when->cpu, .time_ns = when->time_ns };

		thread->frames.count--;
		err = send_frame(calls, thread, frame, type, &event);
	}
	return err;
}

/* Open calls that the kernel's depth shows to be over have lost their returns. */
static inline int drop_stale(const struct calls *calls, struct thread *thread, int32_t kernel_depth,
			     const struct event *event)
{
	const struct frame *frame = innermost(thread);

	if (!frame || frame->kernel_depth < kernel_depth)
		return 0;
	return frames_abandon(calls, thread, kernel_depth, EVENT_MISSED, event);
}

int frames_enter(const struct calls *calls, struct thread *thread,
		 const struct traced_function *traced, uint64_t address, int32_t kernel_depth,
		 struct event *event)
{
	uint32_t max_depth = calls->config->max_depth;
	int err = drop_stale(calls, thread, kernel_depth, event);
	struct frame *frame;

	if (err)
		return err;
	if (thread->frames.count < thread->frames.capacity)
		thread->frames.count++;
	else if (!vec_add(&thread->frames))
		return -ENOMEM;
	frame = &thread->frames.items[thread->frames.count - 1];
	*frame = (struct frame){
		.traced = traced,
		.address = address,
		.start_ns = event->time_ns,
		.kernel_depth = kernel_depth,
		.rooted = traced->root,
		.pruned = traced->pruned,
		.in_irq = in_irq(event),
	};
	if (frame > thread->frames.items) {
		frame->depth = frame[-1].depth + frame[-1].shown;
		frame->rooted |= frame[-1].rooted;
		frame->pruned |= frame[-1].pruned;
	}
	frame->shown = passes(calls, thread, traced, event->cpu) && frame->rooted &&
		       !frame->pruned && (!max_depth || frame->depth < max_depth);
	return send_frame(calls, thread, frame, EVENT_ENTER, event);
}

static bool same_place(const struct frame *frame, const struct call_exit *exit)
{
	return frame && frame->address == exit->address &&
	       frame->kernel_depth == exit->kernel_depth;
}

bool frames_expects(const struct thread *thread, const struct call_exit *exit)
{
	const struct frame *frame = innermost(thread);

	/* The kernel takes the call's time next to writing its entry; an interrupt can intervene.
	 */
	return same_place(frame, exit) && frame->start_ns - exit->call_ns < NS_PER_MS;
}

int frames_return(const struct calls *calls, struct thread *thread, const struct call_exit *exit,
		  struct event *event)
{
	int err = drop_stale(calls, thread, exit->kernel_depth + 1, event);
	const struct frame *frame = innermost(thread);

	if (err)
		return err;
	if (!same_place(frame, exit))
		return 1;
	/* Across a gap, this can be the end of a later call of the same function. */
	if (frame->start_ns <= calls->lost_until_ns && exit->call_ns > frame->start_ns)
		return 1;
	thread->frames.count--;
	/* A task can move to a CPU whose clock is a little behind. */
	event->call.duration_ns =
		exit->return_ns > exit->call_ns ? exit->return_ns - exit->call_ns : 0;
	return send_frame(calls, thread, frame, EVENT_RETURN, event);
}
