#include "util/ftrace/decode/frames.h"

#include "util/base/clock.h"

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
		err = frames_send_call(calls, thread, frame, type, &event);
	}
	return err;
}

bool frames_expects(const struct thread *thread, const struct call_exit *exit)
{
	const struct graph_frame *frame = frames_top(thread);

	/* An interrupt can come between the kernel's timing of the call and its entry record. */
	return frames_match(frame, exit) && frame->start_ns - exit->call_ns < NS_PER_MS;
}
