/* Adds the duration of each call to the series of its probe. */
#include "util/base/error.h"
#include "util/probe/probe.h"
#include "util/sinks/sinks.h"

/* What a function's calls count towards. */
struct target {
	struct series *series; /* NULL if it belongs to no probe */
	bool split; /* it is a part that the compiler split off, such as foo.part.0 */
	bool known; /* it has been looked up */
};

struct open_call {
	const struct function *function;
	bool in_irq;
	bool continues; /* a split-off part, called by its own function: not counted again */
};

/* A task's sink_data, kept only if some probe has a split-off part. */
struct open_calls {
	VEC(struct open_call) calls;
};

struct latency_sink {
	struct sink sink;
	const struct probe_set *probes;
	struct linear_scale linear;
	struct series *series; /* one for each probe, since the last snapshot; without names */
	VEC(struct target) targets; /* by the function's index */
	bool any_split;
};

static int add_target(struct latency_sink *latency, const struct function *function)
{
	struct target target = { .known = true };

	vec_for_each(probe, &latency->probes->probes) {
		vec_for_each(site, &probe->kernel_sites) {
			if (site->address != function->address)
				continue;
			target.series = &latency->series[probe - latency->probes->probes.items];
			target.split = site->split;
		}
	}
	while (latency->targets.count <= function->index) {
		if (!vec_add(&latency->targets))
			return -ENOMEM;
	}
	latency->targets.items[function->index] = target;
	return 0;
}

static bool has_target(const struct latency_sink *latency, const struct function *function)
{
	return function->index < latency->targets.count &&
	       latency->targets.items[function->index].known;
}

static const struct target *target_of(struct latency_sink *latency, const struct function *function)
{
	if (!has_target(latency, function) && add_target(latency, function))
		return NULL;
	return &latency->targets.items[function->index];
}

static int begin_call(struct latency_sink *latency, const struct event *event)
{
	struct open_call call = { event->call.function, event->call.in_irq };
	const struct target *target = target_of(latency, call.function);
	struct open_calls *open = event->task->sink_data;

	if (!open)
		open = event->task->sink_data = calloc(1, sizeof(*open));
	if (!target || !open)
		return fail_nomem();
	if (target->split && open->calls.count) {
		const struct open_call *outer = &open->calls.items[open->calls.count - 1];

		call.continues =
			outer->function != call.function && outer->in_irq == call.in_irq &&
			latency->targets.items[outer->function->index].series == target->series;
	}
	return vec_push(&open->calls, call);
}

static int end_call(struct latency_sink *latency, const struct event *event)
{
	const struct target *target = target_of(latency, event->call.function);
	struct open_calls *open = event->task->sink_data;

	if (!target)
		return -ENOMEM;
	if (open && open->calls.items[--open->calls.count].continues)
		return 0;
	if (!target->series)
		return 0;
	if (event->type == EVENT_RETURN)
		return series_add_call(target->series, &latency->linear, event->call.duration_ns);
	if (event->type == EVENT_MISSED)
		target->series->missed++;
	else
		target->series->unfinished++;
	return 0;
}

static void end_task(struct task *task)
{
	struct open_calls *open = take_ptr(task->sink_data);

	if (open)
		vec_free(&open->calls);
	free(open);
}

static __attribute__((noinline)) int take_event(struct latency_sink *latency,
						const struct event *event)
{
	switch (event->type) {
	case EVENT_ENTER:
		return latency->any_split ? begin_call(latency, event) : 0;
	case EVENT_RETURN:
	case EVENT_MISSED:
	case EVENT_UNFINISHED:
		return end_call(latency, event);
	case EVENT_TASK_END:
		end_task(event->task);
		return 0;
	default:
		return 0;
	}
}

/*
 * Handles the common events here, and keeps the rest out of line, since this runs for every call.
 */
static int latency_event(struct sink *sink, const struct event *event)
{
	struct latency_sink *latency = container_of(sink, struct latency_sink, sink);
	struct series *series = NULL;

	if (latency->any_split)
		return take_event(latency, event);
	if (event->type == EVENT_RETURN && event->call.function->index < latency->targets.count)
		series = latency->targets.items[event->call.function->index].series;
	if (!series)
		return take_event(latency, event);
	return series_add_call(series, &latency->linear, event->call.duration_ns);
}

static int latency_snapshot(struct sink *sink, struct result *result, bool last)
{
	struct latency_sink *latency = container_of(sink, struct latency_sink, sink);

	(void)last;
	result->linear = latency->linear;
	for (size_t i = 0; i < latency->probes->probes.count; i++) {
		struct series *series =
			result_add_series(result, latency->probes->probes.items[i].name);

		if (!series)
			return -ENOMEM;
		latency->series[i].name = series->name;
		*series = latency->series[i];
		latency->series[i] = (struct series){};
	}
	return 0;
}

static void latency_destroy(struct sink *sink)
{
	struct latency_sink *latency = container_of(sink, struct latency_sink, sink);

	for (size_t i = 0; i < latency->probes->probes.count; i++)
		series_clear(&latency->series[i]);
	free(latency->series);
	vec_free(&latency->targets);
	free(latency);
}

static const struct sink_ops latency_ops = {
	.event = latency_event,
	.snapshot = latency_snapshot,
	.destroy = latency_destroy,
};

int latency_sink_create(const struct probe_set *probes, const struct linear_scale *linear,
			struct sink **sink)
{
	autofree struct series *series = calloc(probes->probes.count + 1, sizeof(*series));
	autofree struct latency_sink *latency = calloc(1, sizeof(*latency));

	if (!series || !latency)
		return fail_nomem();
	latency->sink.ops = &latency_ops;
	latency->probes = probes;
	latency->series = take_ptr(series);
	if (linear)
		latency->linear = *linear;
	vec_for_each(probe, &probes->probes) {
		vec_for_each(site, &probe->kernel_sites)
			latency->any_split |= site->split;
	}
	latency->sink.ignores_entries = !latency->any_split;
	*sink = &take_ptr(latency)->sink;
	return 0;
}
