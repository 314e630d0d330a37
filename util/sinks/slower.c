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

/* The events of a task's outermost call, until that ends. It owns their arguments. */
struct held_tree {
	VEC(struct event) events;
	uint64_t off_cpu_ns;
	uint64_t own_ns; /* that ptool took */
	uint64_t left_out; /* calls */
	uint64_t floor_ns; /* shorter calls are left out */
};

static struct slower *slower_of(struct sink *sink)
{
	return container_of(sink, struct slower, sink);
}

/* The difference, or 0 if that would be negative. */
static uint64_t less(uint64_t ns, uint64_t subtracted_ns)
{
	return ns - MIN(ns, subtracted_ns);
}

static void held_tree_reset(struct held_tree *held)
{
	vec_for_each(event, &held->events)
		free((char *)event->call.arguments);
	if (held->events.capacity > EVENTS_SPARE)
		vec_free(&held->events);
	held->events.count = 0;
}

static void held_tree_destroy(struct held_tree *held)
{
	if (!held)
		return;
	held_tree_reset(held);
	vec_free(&held->events);
	free(held);
}

/*
 * Text shows a call's duration, and a timeline the time between its records. An interrupt or a
 * stall between the kernel's reading of its clock and its writing of a record is in only one of
 * them.
 */
static uint64_t shorter_length(const struct event *end)
{
	uint64_t recorded_ns = less(end->time_ns, end->call.start_ns);

	return end->type == EVENT_RETURN ? MIN(recorded_ns, end->call.duration_ns) : recorded_ns;
}

/*
 * If the event closes a call that is under the floor, drops that call's entry, and returns true.
 * As a rule the calls inside were shorter and are gone already. Any that are left move up a level.
 * It returns true for a wait under the floor too.
 */
static bool drop_if_short(struct held_tree *held, const struct event *event)
{
	struct event *entry, *last;

	if (event->type == EVENT_OFF_CPU)
		return event->call.duration_ns < held->floor_ns;
	if (event->type == EVENT_ENTER || !event->call.depth || !held->events.count ||
	    shorter_length(event) >= held->floor_ns)
		return false;
	last = &held->events.items[held->events.count - 1];
	for (entry = last; entry->call.depth > event->call.depth; entry--)
		entry->call.depth--;
	free((char *)entry->call.arguments);
	memmove(entry, entry + 1, (last - entry) * sizeof(*entry));
	held->events.count--;
	held->left_out++;
	return true;
}

/* Raises the floor until the tree is at most half full, so that the longest calls stay. */
static void make_room(struct held_tree *held)
{
	while (held->events.count > EVENTS_MAX / 2) {
		size_t count = held->events.count;

		held->floor_ns = MAX(held->floor_ns * 2, NS_PER_US / 4);
		held->events.count = 0;
		for (size_t i = 0; i < count; i++) {
			if (!drop_if_short(held, &held->events.items[i]))
				held->events.items[held->events.count++] = held->events.items[i];
		}
	}
}

static int hold(struct held_tree *held, const struct event *event)
{
	bool adds_line = event->type == EVENT_ENTER || event->type == EVENT_OFF_CPU;
	struct event copy = *event;

	if (adds_line && held->events.count >= EVENTS_MAX)
		make_room(held);
	if (drop_if_short(held, event))
		return 0;
	copy.call.arguments = NULL;
	if (vec_push(&held->events, copy))
		return -ENOMEM;
	if (event->type == EVENT_ENTER && event->call.arguments) {
		const char **arguments = &held->events.items[held->events.count - 1].call.arguments;

		*arguments = strdup(event->call.arguments);
		if (!*arguments)
			return fail_nomem();
	}
	return 0;
}

static int pass_on_if_slow(const struct slower *slower, const struct held_tree *held,
			   const struct event *end)
{
	struct slow_tree tree = {
		.root = held->events.items,
		.events = held->events.count,
		.duration_ns = end->call.duration_ns,
		.off_cpu_ns = held->off_cpu_ns,
		.no_sleep_time = slower->config.no_sleep_time,
		.unfinished = end->type == EVENT_UNFINISHED,
		.left_out = held->left_out,
		.floor_ns = held->floor_ns,
	};
	uint64_t uncounted_ns = slower->config.no_sleep_time ? tree.off_cpu_ns : 0;
	uint64_t recorded_ns = less(end->time_ns, tree.root->time_ns + held->own_ns + uncounted_ns);
	uint64_t traced_ns, on_cpu_ns;
	int err = 0;

	if (tree.unfinished)
		tree.duration_ns = recorded_ns;
	/* An interrupt just before the entry's record is in the duration, but its calls are not. */
	traced_ns = MIN(tree.duration_ns, recorded_ns);
	/* The cost of tracing is an estimate, and can only have been part of the time on a CPU. */
	on_cpu_ns = less(traced_ns + uncounted_ns, tree.off_cpu_ns);
	tree.untraced_ns = traced_ns - MIN(end->call.tracing_ns, on_cpu_ns);
	if (end->type == EVENT_MISSED || tree.untraced_ns <= slower->config.threshold_ns)
		return 0;
	if (slower->config.take_tree)
		return slower->config.take_tree(slower->next, &tree);
	for (size_t i = 0; !err && i < held->events.count; i++)
		err = slower->next->ops->event(slower->next, &held->events.items[i]);
	return err;
}

static int take_call(const struct slower *slower, const struct event *event)
{
	struct held_tree *held = event->task->sink_data;
	int err;

	if (!held)
		held = event->task->sink_data = calloc(1, sizeof(*held));
	if (!held)
		return fail_nomem();
	if (!held->events.count) {
		held->off_cpu_ns = held->own_ns = held->left_out = 0;
		held->floor_ns = slower->config.floor_ns;
	}
	err = hold(held, event);
	if (err || event->type == EVENT_ENTER || event->call.depth)
		return err;
	err = pass_on_if_slow(slower, held, event);
	held_tree_reset(held);
	return err;
}

static int take_event(struct sink *sink, const struct event *event)
{
	const struct slower *slower = slower_of(sink);
	struct held_tree *held = event->type == EVENT_LOSS ? NULL : event->task->sink_data;

	switch (event->type) {
	case EVENT_ENTER:
	case EVENT_RETURN:
	case EVENT_MISSED:
	case EVENT_UNFINISHED:
		return take_call(slower, event);
	case EVENT_OFF_CPU:
		if (!held || !held->events.count)
			return 0;
		held->off_cpu_ns += event->call.duration_ns;
		return hold(held, event);
	case EVENT_OWN_WORK:
		if (held)
			held->own_ns += event->call.duration_ns;
		return 0;
	case EVENT_TASK_END:
		held_tree_destroy(held);
		break;
	default:
		break;
	}
	return slower->next->ops->event(slower->next, event);
}

static int begin(struct sink *sink)
{
	struct sink *next = slower_of(sink)->next;

	if (!next->ops->begin)
		return 0;
	return next->ops->begin(next);
}

static int flush(struct sink *sink)
{
	struct sink *next = slower_of(sink)->next;

	if (!next->ops->flush)
		return 0;
	return next->ops->flush(next);
}

static int snapshot(struct sink *sink, struct result *result, bool last)
{
	struct sink *next = slower_of(sink)->next;

	if (!next->ops->snapshot)
		return 0;
	return next->ops->snapshot(next, result, last);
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
