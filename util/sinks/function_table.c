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

/* A function name, and its calls since the last snapshot. */
struct function_row {
	const char *name;
	const char *module; /* of the first copy that was called; or NULL */
	uint32_t open; /* calls that are open now, in all tasks */
	struct series series;
};

struct open_function {
	struct function_row *entry;
	uint64_t start_ns;
	uint64_t callees_ns; /* of the timed calls directly inside */
	uint64_t recursive_ns; /* of the outermost timed calls of the same function inside */
	uint32_t node; /* in the call tree */
};

/* A task's sink_data. */
struct task_stack {
	VEC(struct open_function) calls;
	uint64_t now_ns; /* its latest time, less excluded_ns */
	uint64_t excluded_ns; /* so far: ptool's own work, and under no_sleep_time all waits */
};

struct function_table {
	struct sink sink;
	struct function_table_config config;
	struct intern_pool names;
	struct map entries; /* by interned name */
	VEC(struct function_row *) entry_of_index;
	struct calltree stacks;
};

static struct function_table *table_of(struct sink *sink)
{
	return container_of(sink, struct function_table, sink);
}

static struct function_row *find_or_add_entry(struct function_table *table,
					      const struct function *function)
{
	const char *name = intern(&table->names, function->name);
	struct function_row *entry;

	if (!name)
		return NULL;
	entry = map_get(&table->entries, (uintptr_t)name);
	if (entry)
		return entry;
	entry = calloc(1, sizeof(*entry));
	if (!entry || map_put(&table->entries, (uintptr_t)name, entry)) {
		free(entry);
		return NULL;
	}
	entry->name = name;
	if (function->module)
		entry->module = intern(&table->names, function->module);
	return entry;
}

/* NULL if memory ran out. */
static struct function_row *entry_of(struct function_table *table, const struct function *function)
{
	struct function_row **entry;

	while (function->index >= table->entry_of_index.count) {
		if (!vec_add(&table->entry_of_index))
			return NULL;
	}
	entry = &table->entry_of_index.items[function->index];
	if (!*entry)
		*entry = find_or_add_entry(table, function);
	return *entry;
}

/* The task's own clock never runs backwards, even when the clocks of two CPUs disagree. */
static uint64_t task_time(struct task_stack *stack, const struct event *event)
{
	if (event->time_ns > stack->now_ns + stack->excluded_ns)
		stack->now_ns = event->time_ns - stack->excluded_ns;
	return stack->now_ns;
}

static int place_in_tree(struct function_table *table, const struct task *task,
			 struct open_function *call, const struct open_function *caller)
{
	uint32_t parent;

	if (caller) {
		parent = caller->node;
	} else {
		const char *comm = intern(&table->names, task->tid ? task->comm : "swapper");

		if (!comm)
			return -ENOMEM;
		parent = calltree_child(&table->stacks, CALLTREE_ROOT, comm);
		if (!parent)
			return -ENOMEM;
	}
	call->node = calltree_child(&table->stacks, parent, call->entry->name);
	return call->node ? 0 : -ENOMEM;
}

static int begin_call(struct function_table *table, const struct event *event)
{
	struct function_row *entry = entry_of(table, event->call.function);
	struct task_stack *stack = event->task->sink_data;
	struct open_function *call;

	if (!stack)
		stack = event->task->sink_data = calloc(1, sizeof(*stack));
	if (!entry || !stack)
		return fail_nomem();
	call = vec_add(&stack->calls);
	if (!call)
		return -ENOMEM;
	call->entry = entry;
	call->start_ns = task_time(stack, event);
	entry->open++;
	if (!table->config.stacks)
		return 0;
	return place_in_tree(table, event->task, call, stack->calls.count > 1 ? call - 1 : NULL);
}

/*
 * For a call that has just been popped: adds callee_ns to its caller, and recursive_ns to the
 * innermost open call of the same function.
 */
static void add_to_callers(struct task_stack *stack, struct function_row *entry, uint64_t callee_ns,
			   uint64_t recursive_ns)
{
	size_t depth = stack->calls.count;

	if (depth)
		stack->calls.items[depth - 1].callees_ns += callee_ns;
	if (--entry->open == 0)
		return;
	while (depth && stack->calls.items[depth - 1].entry != entry)
		depth--;
	if (depth)
		stack->calls.items[depth - 1].recursive_ns += recursive_ns;
}

static int count_call(struct function_table *table, const struct open_function *call, uint64_t ns)
{
	struct series *series = &call->entry->series;
	uint64_t self_ns = ns - call->callees_ns;

	if (series_add_call(series, NULL, ns))
		return -ENOMEM;
	series->total_ns -= call->recursive_ns;
	series->recursive_ns += call->recursive_ns;
	series->self_ns += self_ns;
	if (table->config.stacks)
		calltree_add_weight(&table->stacks, call->node, self_ns);
	return 0;
}

static int end_call(struct function_table *table, const struct event *event)
{
	struct task_stack *stack = event->task->sink_data;
	const struct open_function *call = &stack->calls.items[--stack->calls.count];
	uint64_t ns = task_time(stack, event) - call->start_ns;

	if (event->type == EVENT_RETURN && ns >= table->config.threshold_ns) {
		add_to_callers(stack, call->entry, ns, ns);
		return count_call(table, call, ns);
	}
	/* What was timed inside this call must not count again in its callers. */
	add_to_callers(stack, call->entry, call->callees_ns, call->recursive_ns);
	call->entry->series.missed += event->type == EVENT_MISSED;
	call->entry->series.unfinished += event->type == EVENT_UNFINISHED;
	return 0;
}

static int take_event(struct sink *sink, const struct event *event)
{
	struct function_table *table = table_of(sink);
	struct task_stack *stack = event->type == EVENT_LOSS ? NULL : event->task->sink_data;

	switch (event->type) {
	case EVENT_ENTER:
		return begin_call(table, event);
	case EVENT_RETURN:
	case EVENT_MISSED:
	case EVENT_UNFINISHED:
		return end_call(table, event);
	case EVENT_OFF_CPU:
		if (stack && table->config.no_sleep_time)
			stack->excluded_ns += event->call.duration_ns;
		return 0;
	case EVENT_OWN_WORK:
		if (stack)
			stack->excluded_ns += event->call.duration_ns;
		return 0;
	case EVENT_TASK_END:
		if (stack)
			vec_free(&stack->calls);
		free(stack);
		return 0;
	default:
		return 0;
	}
}

static int move_entry(struct function_row *entry, struct result *result)
{
	struct series *series = result_add_series(result, entry->name);

	if (!series)
		return -ENOMEM;
	entry->series.name = series->name;
	*series = entry->series;
	entry->series = (struct series){};
	if (!entry->module)
		return 0;
	series->module = strdup(entry->module);
	return series->module ? 0 : fail_nomem();
}

static int snapshot(struct sink *sink, struct result *result, bool last __attribute__((unused)))
{
	struct function_table *table = table_of(sink);

	map_for_each(item, &table->entries) {
		struct function_row *entry = item->value;

		if (series_calls_begun(&entry->series) && move_entry(entry, result))
			return -ENOMEM;
	}
	if (calltree_merge(&result->stacks, &table->stacks))
		return -ENOMEM;
	/* The nodes stay, since open calls refer to them. */
	vec_for_each(node, &table->stacks.nodes)
		node->self = 0;
	return 0;
}

static void free_entry(void *value)
{
	struct function_row *entry = value;

	series_clear(&entry->series);
	free(entry);
}

static void destroy(struct sink *sink)
{
	struct function_table *table = table_of(sink);

	calltree_clear(&table->stacks);
	vec_free(&table->entry_of_index);
	map_clear(&table->entries, free_entry);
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
