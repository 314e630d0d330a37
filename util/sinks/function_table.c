/*
 * Calls are timed by their records, not by the duration that the kernel reports. An interrupt can
 * fall between the kernel's reading of its clock and its writing of the record; by the durations
 * it would then be in one call, and by the records in another, and self times would not add up.
 */
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/sinks/sinks.h"

struct row {
	const char *name;
	const char *module; /* of the first copy that was called; or NULL */
	uint32_t open; /* calls in flight, in all tasks */
	struct series series;
};

struct frame {
	struct row *row;
	uint64_t start_ns;
	uint64_t callees_ns; /* of the timed calls directly inside */
	uint64_t recursive_ns; /* of the outermost timed calls of the same function inside */
	uint32_t node;
};

struct task_stack {
	VEC(struct frame) frames;
	uint64_t now_ns;
	uint64_t asleep_ns;
};

struct function_table {
	struct sink sink;
	struct function_table_config config;
	struct intern_pool names;
	struct map rows; /* by interned name */
	VEC(struct row *) row_of_index;
	struct calltree stacks;
};

static struct function_table *table_of(struct sink *sink)
{
	return container_of(sink, struct function_table, sink);
}

static struct row *find_or_add_row(struct function_table *table, const struct function *function)
{
	const char *name = intern(&table->names, function->name);
	struct row *row = name ? map_get(&table->rows, (uintptr_t)name) : NULL;

	if (row || !name)
		return row;
	row = calloc(1, sizeof(*row));
	if (!row || map_put(&table->rows, (uintptr_t)name, row)) {
		free(row);
		return NULL;
	}
	row->name = name;
	row->module = function->module ? intern(&table->names, function->module) : NULL;
	return row;
}

/* NULL if memory ran out. */
static struct row *row_of(struct function_table *table, const struct function *function)
{
	struct row **row;

	while (function->index >= table->row_of_index.count) {
		if (!vec_add(&table->row_of_index))
			return NULL;
	}
	row = &table->row_of_index.items[function->index];
	if (!*row)
		*row = find_or_add_row(table, function);
	return *row;
}

/* The task's own clock never runs backwards, even when the clocks of two CPUs disagree. */
static uint64_t task_time(struct task_stack *stack, const struct event *event)
{
	if (event->time_ns > stack->now_ns + stack->asleep_ns)
		stack->now_ns = event->time_ns - stack->asleep_ns;
	return stack->now_ns;
}

static int place_in_tree(struct function_table *table, const struct task *task, struct frame *frame,
			 const struct frame *caller)
{
	uint32_t parent;

	if (caller) {
		parent = caller->node;
	} else {
		const char *comm = intern(&table->names, task->tid ? task->comm : "swapper");

		parent = comm ? calltree_child(&table->stacks, CALLTREE_ROOT, comm) : 0;
	}
	frame->node = parent ? calltree_child(&table->stacks, parent, frame->row->name) : 0;
	return frame->node ? 0 : -ENOMEM;
}

static int open_call(struct function_table *table, const struct event *event)
{
	struct row *row = row_of(table, event->call.function);
	struct task_stack *stack = event->task->sink_data;
	struct frame *frame;

	if (!stack)
		stack = event->task->sink_data = calloc(1, sizeof(*stack));
	frame = row && stack ? vec_add(&stack->frames) : NULL;
	if (!frame)
		return fail_nomem();
	frame->row = row;
	frame->start_ns = task_time(stack, event);
	row->open++;
	if (!table->config.stacks)
		return 0;
	return place_in_tree(table, event->task, frame, stack->frames.count > 1 ? frame - 1 : NULL);
}

/* Charges the calls that are still open for one that has just been popped. */
static void charge_callers(struct task_stack *stack, struct row *row, uint64_t callee_ns,
			   uint64_t recursive_ns)
{
	size_t depth = stack->frames.count;

	if (depth)
		stack->frames.items[depth - 1].callees_ns += callee_ns;
	if (--row->open == 0)
		return;
	while (depth && stack->frames.items[depth - 1].row != row)
		depth--;
	if (depth)
		stack->frames.items[depth - 1].recursive_ns += recursive_ns;
}

static int count_call(struct function_table *table, const struct frame *frame, uint64_t ns)
{
	struct series *series = &frame->row->series;
	uint64_t self_ns = ns - frame->callees_ns;

	if (series_add_call(series, NULL, ns))
		return -ENOMEM;
	series->total_ns -= frame->recursive_ns;
	series->recursive_ns += frame->recursive_ns;
	series->self_ns += self_ns;
	if (table->config.stacks)
		calltree_add_weight(&table->stacks, frame->node, self_ns);
	return 0;
}

static int close_call(struct function_table *table, const struct event *event)
{
	struct task_stack *stack = event->task->sink_data;
	const struct frame *frame = &stack->frames.items[--stack->frames.count];
	uint64_t ns = task_time(stack, event) - frame->start_ns;

	if (event->type == EVENT_RETURN && ns >= table->config.threshold_ns) {
		charge_callers(stack, frame->row, ns, ns);
		return count_call(table, frame, ns);
	}
	/* What was timed inside this call must not count again in its callers. */
	charge_callers(stack, frame->row, frame->callees_ns, frame->recursive_ns);
	frame->row->series.missed += event->type == EVENT_MISSED;
	frame->row->series.unfinished += event->type == EVENT_UNFINISHED;
	return 0;
}

static int take_event(struct sink *sink, const struct event *event)
{
	struct function_table *table = table_of(sink);
	struct task_stack *stack = event->type == EVENT_LOSS ? NULL : event->task->sink_data;

	switch (event->type) {
	case EVENT_ENTER:
		return open_call(table, event);
	case EVENT_RETURN:
	case EVENT_MISSED:
	case EVENT_UNFINISHED:
		return close_call(table, event);
	case EVENT_OFF_CPU:
		if (stack && table->config.no_sleep_time)
			stack->asleep_ns += event->call.duration_ns;
		return 0;
	case EVENT_TASK_END:
		if (stack)
			vec_free(&stack->frames);
		free(stack);
		return 0;
	default:
		return 0;
	}
}

static int move_row(struct row *row, struct result *result)
{
	struct series *series = result_add_series(result, row->name);

	if (!series)
		return -ENOMEM;
	row->series.name = series->name;
	*series = row->series;
	row->series = (struct series){};
	series->module = row->module ? strdup(row->module) : NULL;
	return row->module && !series->module ? fail_nomem() : 0;
}

static int snapshot(struct sink *sink, struct result *result, bool last __attribute__((unused)))
{
	struct function_table *table = table_of(sink);

	map_for_each(entry, &table->rows) {
		struct row *row = entry->value;

		if (series_calls_begun(&row->series) && move_row(row, result))
			return -ENOMEM;
	}
	if (calltree_merge(&result->stacks, &table->stacks))
		return -ENOMEM;
	/* The nodes stay, since open calls refer to them. */
	vec_for_each(node, &table->stacks.nodes)
		node->self = 0;
	return 0;
}

static void free_row(void *value)
{
	struct row *row = value;

	series_clear(&row->series);
	free(row);
}

static void destroy(struct sink *sink)
{
	struct function_table *table = table_of(sink);

	calltree_clear(&table->stacks);
	vec_free(&table->row_of_index);
	map_clear(&table->rows, free_row);
	intern_pool_clear(&table->names);
	free(table);
}

int function_table_create(const struct function_table_config *config, struct sink **sink)
{
	static const struct sink_ops ops = { .event = take_event,
					     .snapshot = snapshot,
					     .destroy = destroy };
	struct function_table *table = malloc(sizeof(*table));

	if (!table)
		return fail_nomem();
	*table = (struct function_table){ .sink.ops = &ops, .config = *config };
	*sink = &table->sink;
	return 0;
}
