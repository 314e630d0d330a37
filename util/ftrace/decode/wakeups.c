#include "util/ftrace/decode/wakeups.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"

/* A wake-up is about a hundred events, among which come those of all other CPUs. */
#define QUEUE_SIZE 4096

struct queued_event {
	struct event event; /* owns its arguments */
	bool dropped;
};

struct wakeups {
	struct sink sink;
	struct sink *next;
	uint64_t released, queued; /* these count events */
	struct queued_event queue[QUEUE_SIZE];
};

static struct queued_event *slot(struct wakeups *wakeups, uint64_t number)
{
	return &wakeups->queue[number % QUEUE_SIZE];
}

static int release_oldest(struct wakeups *wakeups)
{
	struct queued_event *oldest = slot(wakeups, wakeups->released++);
	int err = oldest->dropped ? 0 : wakeups->next->ops->event(wakeups->next, &oldest->event);

	if (oldest->event.call.arguments)
		free((char *)oldest->event.call.arguments);
	return err;
}

static void drop_all(struct wakeups *wakeups)
{
	while (wakeups->released < wakeups->queued)
		free((char *)slot(wakeups, wakeups->released++)->event.call.arguments);
}

/* A sink that has failed gets no more calls. */
static int fail_queue(struct wakeups *wakeups, int err)
{
	drop_all(wakeups);
	return err;
}

int wakeups_release(struct wakeups *wakeups, uint64_t until_ns)
{
	while (wakeups && wakeups->released < wakeups->queued &&
	       slot(wakeups, wakeups->released)->event.time_ns <= until_ns) {
		int err = release_oldest(wakeups);

		if (err)
			return fail_queue(wakeups, err);
	}
	return 0;
}

static int enqueue(struct wakeups *wakeups, const struct event *event)
{
	struct queued_event *newest;

	if (wakeups->queued - wakeups->released == QUEUE_SIZE) {
		int err = release_oldest(wakeups);

		if (err)
			return fail_queue(wakeups, err);
	}
	newest = slot(wakeups, wakeups->queued++);
	newest->event = *event;
	newest->dropped = false;
	if (!event->call.arguments)
		return 0;
	newest->event.call.arguments = strdup(event->call.arguments);
	return newest->event.call.arguments ? 0 : fail_queue(wakeups, fail_nomem());
}

static bool is_call_of(const struct queued_event *queued, const struct thread *thread)
{
	enum event_type type = queued->event.type;

	return queued->event.task == &thread->task && !queued->dropped && type != EVENT_OFF_CPU &&
	       type != EVENT_OWN_WORK;
}

/* Events by their numbers, without end. */
struct event_range {
	uint64_t first, end;
};

/* What spans the thread's whole calls from that place on, as far as they are still queued. */
static struct event_range find_calls(struct wakeups *wakeups, const struct thread *thread,
				     struct call_place since)
{
	struct event_range range = { .first = wakeups->queued };

	for (uint64_t number = wakeups->queued; number-- > wakeups->released;) {
		const struct event *event = &slot(wakeups, number)->event;

		if (!is_call_of(slot(wakeups, number), thread))
			continue;
		if (event->time_ns < since.time_ns || event->call.depth < since.depth ||
		    (event->type != EVENT_ENTER && event->type != EVENT_RETURN))
			break;
		if (event->call.depth > since.depth)
			continue;
		if (event->type == EVENT_ENTER)
			range.first = number;
		else
			range.end = MAX(range.end, number + 1);
	}
	return range;
}

/* Takes out the thread's calls from that place on, but for one that is still open. */
static void cut_calls(struct wakeups *wakeups, struct thread *thread, struct call_place since)
{
	struct event_range range = find_calls(wakeups, thread, since);
	uint64_t ns = 0, cut_before_ns = 0, calls = 0;

	for (uint64_t number = range.first; number < range.end; number++) {
		struct queued_event *queued = slot(wakeups, number);
		struct event *event = &queued->event;

		/* An earlier cut inside these calls is now part of this one. */
		if (event->task == &thread->task && event->type == EVENT_OWN_WORK &&
		    !queued->dropped && event->call.depth > since.depth) {
			cut_before_ns += event->call.duration_ns;
			queued->dropped = true;
		}
		if (!is_call_of(queued, thread))
			continue;
		calls += event->type == EVENT_ENTER;
		queued->dropped = event->type == EVENT_ENTER || event->call.depth > since.depth;
		if (queued->dropped)
			continue;
		event->type = EVENT_OWN_WORK;
		event->call.duration_ns =
			MAX(event->time_ns, event->call.start_ns) - event->call.start_ns;
		ns += event->call.duration_ns;
	}
	frames_discount(thread, since.time_ns, ns - MIN(ns, cut_before_ns), calls);
}

void wakeups_note_waking(struct thread *thread)
{
	vec_for_each(frame, &thread->frames) {
		if (frame->traced->role == ROLE_IRQ_WORK)
			thread->wakeup.own_interrupt = true;
		else if (frame->traced->role == ROLE_TIMER_WAKEUP && frame->shown)
			thread->wakeup.own_timer = true;
	}
}

void wakeups_note_preemption(struct wakeups *wakeups, struct thread *thread)
{
	const struct graph_frame *caller = frames_top(thread);
	struct wakeup_state *state = &thread->wakeup;

	if (caller && caller->traced->role == ROLE_SWITCH_RECORD)
		caller = thread->frames.count > 1 ? caller - 1 : NULL;
	/* A filter may have hidden this switch, and left the place of an earlier one. */
	if (!caller || !caller->shown || state->task_switch.time_ns < caller->start_ns ||
	    state->task_switch.depth != caller->depth + 1)
		return;
	cut_calls(wakeups, thread, state->task_switch);
	state->own_switch = true;
}

/* The buffer's own handler is not traced, so its __wake_up seems to be the interrupt's. */
static bool is_buffer_wakeup(const struct thread *thread)
{
	return thread->frames.count > 1 &&
	       thread->frames.items[thread->frames.count - 2].traced->role == ROLE_IRQ_WORK;
}

/* Before the entry is queued. */
static void note_entry(struct wakeups *wakeups, struct thread *thread, enum function_role role,
		       struct call_place here)
{
	struct wakeup_state *state = &thread->wakeup;

	switch (role) {
	case ROLE_IRQ_ENTER:
		/* Another interrupt is not ptool's work, so a switch that holds one stays. */
		*state = (struct wakeup_state){ .interrupt = here };
		break;
	/*
	 * Linux 7.3 traces the two calls by which the buffer asks for its interrupt. Nothing else
	 * makes one right after the other.
	 */
	case ROLE_IRQ_TARGET:
		thread->request = (struct wakeup_request){ here, thread->calls };
		break;
	case ROLE_IRQ_RAISE:
		thread->request.sending =
			thread->request.first.time_ns && thread->calls == thread->request.calls + 1;
		break;
	case ROLE_WAKE_UP:
		state->own_interrupt |= is_buffer_wakeup(thread);
		break;
	case ROLE_IRQ_EXIT:
		state->own_interrupt &=
			state->interrupt.time_ns && state->interrupt.depth == here.depth;
		if (state->own_interrupt)
			cut_calls(wakeups, thread, state->interrupt);
		break;
	case ROLE_SOFTIRQS:
		state->own_interrupt = false;
		break;
	case ROLE_SWITCH_BEGIN:
		*state = (struct wakeup_state){ .task_switch = here };
		break;
	default:
		break;
	}
}

/* After the return is queued. here is where the call began. */
static void note_return(struct wakeups *wakeups, struct thread *thread, enum function_role role,
			struct call_place here)
{
	struct wakeup_state *state = &thread->wakeup;

	switch (role) {
	case ROLE_TIMER_WAKEUP:
		if (state->own_timer)
			cut_calls(wakeups, thread, here);
		state->own_timer = false;
		break;
	case ROLE_IRQ_EXIT:
		if (state->own_interrupt)
			cut_calls(wakeups, thread, here);
		/* Another interrupt is not ptool's work, so the calls that hold one stay. */
		thread->request.sending &= state->own_interrupt;
		*state = (struct wakeup_state){};
		break;
	case ROLE_IRQ_RAISE:
		if (thread->request.sending)
			cut_calls(wakeups, thread, thread->request.first);
		thread->request = (struct wakeup_request){};
		break;
	case ROLE_SWITCH_END:
		if (state->own_switch && state->task_switch.depth == here.depth)
			cut_calls(wakeups, thread, state->task_switch);
		*state = (struct wakeup_state){};
		break;
	default:
		break;
	}
}

static int take_call(struct wakeups *wakeups, const struct event *event)
{
	enum function_role role = functions_traced(event->call.function)->role;
	struct thread *thread = container_of(event->task, struct thread, task);
	struct call_place here = { event->call.start_ns, event->call.depth };
	int err;

	if (role == ROLE_NONE)
		return enqueue(wakeups, event);
	if (event->type == EVENT_ENTER)
		note_entry(wakeups, thread, role, here);
	err = enqueue(wakeups, event);
	if (!err && event->type == EVENT_RETURN)
		note_return(wakeups, thread, role, here);
	return err;
}

static int take_event(struct sink *sink, const struct event *event)
{
	struct wakeups *wakeups = container_of(sink, struct wakeups, sink);
	int err, last_err;

	if (event->type == EVENT_ENTER || event->type == EVENT_RETURN)
		return take_call(wakeups, event);
	if (event->type != EVENT_TASK_END && event->type != EVENT_LOSS)
		return enqueue(wakeups, event);
	/* The task is about to be freed; and no wake-up can be followed across a gap. */
	err = wakeups_release(wakeups, UINT64_MAX);
	last_err = wakeups->next->ops->event(wakeups->next, event);
	return err ? err : last_err;
}

struct wakeups *wakeups_create(struct sink *next)
{
	static const struct sink_ops ops = { .event = take_event };
	struct wakeups *wakeups = calloc(1, sizeof(*wakeups));

	if (!wakeups) {
		fail_nomem();
		return NULL;
	}
	wakeups->sink.ops = &ops;
	wakeups->next = next;
	return wakeups;
}

struct sink *wakeups_sink(struct wakeups *wakeups)
{
	return &wakeups->sink;
}

void wakeups_destroy(struct wakeups *wakeups)
{
	if (!wakeups)
		return;
	drop_all(wakeups);
	free(wakeups);
}
