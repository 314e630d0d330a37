/* Passes on only the call trees that were slow. */
#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/sinks/sinks.h"

/* A call is two events. */
#define EVENTS_MAX ((size_t)SLOWER_TREE_CALLS * 2)

/* Room for this many events is kept for the task's next call. */
#define EVENTS_SPARE 256

struct slower {
	struct sink sink;
	struct slower_config config;
	struct sink *next;
};

/* A task's outermost call, while it is in flight. It owns the arguments of its events. */
struct flight {
	VEC(struct event) events;
	uint64_t off_cpu_ns;
	uint64_t left_out;
	uint64_t floor_ns;
};

static struct slower *slower_of(struct sink *sink)
{
	return container_of(sink, struct slower, sink);
}

static void flight_reset(struct flight *flight)
{
	vec_for_each(event, &flight->events)
		free((char *)event->call.arguments);
	if (flight->events.capacity > EVENTS_SPARE)
		vec_free(&flight->events);
	flight->events.count = 0;
}

static void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	flight_reset(flight);
	vec_free(&flight->events);
	free(flight);
}

/*
 * If the event closes a call that is under the floor, takes that call's entry back. It is the last
 * event held, since the calls inside were shorter still.
 */
static bool shed(struct flight *flight, const struct event *event)
{
	struct event *last;

	if (event->type == EVENT_ENTER || !event->call.depth || !flight->events.count)
		return false;
	last = &flight->events.items[flight->events.count - 1];
	if (last->type != EVENT_ENTER || event->time_ns >= last->time_ns + flight->floor_ns)
		return false;
	free((char *)last->call.arguments);
	flight->events.count--;
	flight->left_out++;
	return true;
}

/* Raises the floor until half of the room is free, so what took the time is what stays. */
static void make_room(struct flight *flight)
{
	while (flight->events.count > EVENTS_MAX / 2) {
		size_t count = flight->events.count;

		flight->floor_ns = MAX(flight->floor_ns * 2, NS_PER_US / 4);
		flight->events.count = 0;
		for (size_t i = 0; i < count; i++) {
			if (!shed(flight, &flight->events.items[i]))
				flight->events.items[flight->events.count++] =
					flight->events.items[i];
		}
	}
}

static int hold(struct flight *flight, const struct event *event)
{
	struct event copy = *event;

	if (event->type == EVENT_ENTER && flight->events.count >= EVENTS_MAX)
		make_room(flight);
	if (shed(flight, event))
		return 0;
	copy.call.arguments = NULL;
	if (vec_push(&flight->events, copy))
		return -ENOMEM;
	if (event->type == EVENT_ENTER && event->call.arguments) {
		const char **held = &flight->events.items[flight->events.count - 1].call.arguments;

		*held = strdup(event->call.arguments);
		if (!*held)
			return fail_nomem();
	}
	return 0;
}

static int pass_on_if_slow(const struct slower *slower, const struct flight *flight,
			   const struct event *end)
{
	struct slow_tree tree = {
		.root = flight->events.items,
		.duration_ns = end->call.duration_ns,
		.off_cpu_ns = flight->off_cpu_ns,
		.unfinished = end->type == EVENT_UNFINISHED,
		.left_out = flight->left_out,
		.floor_ns = flight->floor_ns,
	};
	int err = 0;

	if (tree.unfinished) {
		uint64_t from =
			tree.root->time_ns + (slower->config.no_sleep_time ? tree.off_cpu_ns : 0);

		tree.duration_ns = MAX(end->time_ns, from) - from;
	}
	if (end->type == EVENT_MISSED || tree.duration_ns <= slower->config.threshold_ns)
		return 0;
	if (slower->config.announce)
		slower->config.announce(slower->next, &tree);
	for (size_t i = 0; !err && i < flight->events.count; i++)
		err = slower->next->ops->event(slower->next, &flight->events.items[i]);
	return err;
}

static int take_call(const struct slower *slower, const struct event *event)
{
	struct flight *flight = event->task->sink_data;
	int err;

	if (!flight)
		flight = event->task->sink_data = calloc(1, sizeof(*flight));
	if (!flight)
		return fail_nomem();
	if (!flight->events.count) {
		flight->off_cpu_ns = flight->left_out = 0;
		flight->floor_ns = slower->config.floor_ns;
	}
	err = hold(flight, event);
	if (err || event->type == EVENT_ENTER || event->call.depth)
		return err;
	err = pass_on_if_slow(slower, flight, event);
	flight_reset(flight);
	return err;
}

static int take_event(struct sink *sink, const struct event *event)
{
	const struct slower *slower = slower_of(sink);
	struct flight *flight = event->type == EVENT_LOSS ? NULL : event->task->sink_data;

	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_RETURN:
	case EVENT_MISSED:
	case EVENT_UNFINISHED:
		return take_call(slower, event);
	case EVENT_OFF_CPU:
		if (flight)
			flight->off_cpu_ns += event->call.duration_ns;
		return 0;
	case EVENT_TASK_END:
		flight_destroy(flight);
		break;
	default:
		break;
	}
	return slower->next->ops->event(slower->next, event);
}

static int begin(struct sink *sink)
{
	struct sink *next = slower_of(sink)->next;

	return next->ops->begin ? next->ops->begin(next) : 0;
}

static int flush(struct sink *sink)
{
	struct sink *next = slower_of(sink)->next;

	return next->ops->flush ? next->ops->flush(next) : 0;
}

static int snapshot(struct sink *sink, struct result *result, bool last)
{
	struct sink *next = slower_of(sink)->next;

	return next->ops->snapshot ? next->ops->snapshot(next, result, last) : 0;
}

static void destroy(struct sink *sink)
{
	free(slower_of(sink));
}

int slower_create(const struct slower_config *config, struct sink *next, struct sink **sink)
{
	static const struct sink_ops ops = { .begin = begin,
					     .event = take_event,
					     .flush = flush,
					     .snapshot = snapshot,
					     .destroy = destroy };
	struct slower *slower = malloc(sizeof(*slower));

	if (!slower)
		return fail_nomem();
	*slower = (struct slower){ .sink.ops = &ops, .config = *config, .next = next };
	*sink = &slower->sink;
	return 0;
}
