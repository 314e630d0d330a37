#include "util/ftrace/decode/frames.h"

#include <sys/param.h>

int frames_hit(const struct calls *calls, struct thread *thread,
	       const struct traced_function *traced, struct event *event)
{
	int err;

	if (!frames_pass(calls, thread, traced, event->cpu))
		return 0;
	event->type = EVENT_HIT;
	event->call.function = &traced->function;
	event->call.start_ns = event->time_ns;
	event->call.in_irq = frames_in_irq(event);
	err = frames_send(calls, thread, event);
	if (err)
		return err;
	return 1;
}

static uint64_t tracing_cost(const struct calls *calls, const struct thread *thread,
			     const struct graph_frame *frame)
{
	uint64_t inside = thread->calls - frame->number;

	if (!calls->config->tracing_cost || frame->depth || !frame->shown)
		return 0;
	return inside *
	       (calls->cost ? call_cost_estimate(calls->cost) : calls->config->call_cost_ns);
}

void frames_adjust(const struct calls *calls, const struct thread *thread,
		   const struct graph_frame *frame, struct event *event)
{
	uint64_t from_ns = frame->start_ns + frame->own_ns;

	event->call.tracing_ns = tracing_cost(calls, thread, frame);
	/* The kernel's duration is off by the skew if the call has changed CPUs. */
	if (calls->config->skewed && !calls->config->no_sleep_time &&
	    frame->start_ns > calls->lost_until_ns)
		event->call.duration_ns = MAX(event->time_ns, from_ns) - from_ns;
}

void frames_discount(struct thread *thread, uint64_t time_ns, uint64_t ns, uint64_t count)
{
	vec_for_each(frame, &thread->frames) {
		if (frame->start_ns >= time_ns)
			break;
		frame->own_ns += ns;
		frame->number += count;
	}
}

struct event frames_pause(const struct thread *thread, enum event_type type, uint64_t ns,
			  const struct event *when)
{
	struct event event = { .type = type, .cpu = when->cpu, .time_ns = when->time_ns };

	event.call = (struct call_event){ .depth = frames_depth(thread),
					  .start_ns = when->time_ns - ns,
					  .duration_ns = ns };
	return event;
}

int frames_abandon(const struct calls *calls, struct thread *thread, int32_t kernel_depth,
		   enum event_type type, const struct event *when)
{
	const struct graph_frame *frame;
	int err = 0;

	while (!err && (frame = frames_top(thread)) && frame->kernel_depth >= kernel_depth) {
		struct event event = { .cpu = when->cpu, .time_ns = when->time_ns };

		/* No return was lost: the task is dead, and one that called exec has its id. */
		if (frame->traced->ends_task) {
			type = EVENT_UNFINISHED;
			kernel_depth = INT32_MIN;
		}
		thread->frames.count--;
		event.call.tracing_ns = tracing_cost(calls, thread, frame);
		err = frames_send_call(calls, thread, frame, type, &event);
	}
	return err;
}

bool frames_expects(const struct calls *calls, const struct thread *thread,
		    const struct call_exit *exit)
{
	const struct graph_frame *frame = frames_top(thread);

	/* An interrupt can come between the kernel's timing of the call and its entry record. */
	return frames_match(frame, exit) &&
	       frame->start_ns - frames_call_time(calls, exit) < NS_PER_MS;
}
