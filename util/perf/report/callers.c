#include "util/perf/report/callers.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/perf/report/report.h"

#define WEIGHT_BOUND_BITS 17

struct stack_sum {
	struct row own;
	bool has_row;
	size_t depth;
	const struct report_frame *frames[];
};

static uint64_t hash_stack(const struct row *own, const report_stack *stack)
{
	uint64_t hash = row_key_hash(&own->key);

	vec_for_each(frame, stack)
		hash = hash_mix(hash, (uintptr_t)*frame);
	return hash;
}

static bool is_same(const struct stack_sum *sum, const struct row *own, bool has_row,
		    const report_stack *stack)
{
	return sum->depth == stack->count && sum->has_row == has_row &&
	       memcmp(&sum->own.key, &own->key, sizeof(own->key)) == 0 &&
	       memcmp(sum->frames, stack->items, sum->depth * sizeof(*sum->frames)) == 0;
}

int callers_add(struct map *stacks, const struct row *own, bool has_row, const report_stack *stack)
{
	size_t frames_size = stack->count * sizeof(*stack->items);
	struct stack_sum *sum;
	uint64_t slot;

	for (slot = hash_stack(own, stack); (sum = map_get(stacks, slot)); slot++) {
		if (is_same(sum, own, has_row, stack)) {
			sum->own.period += own->period;
			return 0;
		}
	}
	sum = malloc(sizeof(*sum) + frames_size);
	if (!sum || map_put(stacks, slot, sum)) {
		free(sum);
		return fail_nomem();
	}
	*sum = (struct stack_sum){ *own, has_row, stack->count };
	memcpy(sum->frames, stack->items, frames_size);
	return 0;
}

/* Frames are numbered in the order of the graph, which by default starts with the callers. */
static const struct report_frame *frame_at(const struct report *report, const struct stack_sum *sum,
					   size_t number)
{
	if (report->options.graph == GRAPH_CALLEE)
		return sum->frames[number];
	return sum->frames[sum->depth - 1 - number];
}

/* first is the number of the frame at which the stack enters the row's graph. */
typedef int row_visitor(struct report *report, struct row *row, const struct stack_sum *sum,
			size_t first);

static struct row *row_of_frame(struct report *report, const struct stack_sum *sum,
				const struct report_frame *frame)
{
	struct row_key whole = sum->own.key;
	struct row row = { .task_name = sum->own.task_name, .level = frame->level };

	whole.dso = frame->dso;
	whole.sym = frame->sym;
	whole.address = frame->address;
	whole.within = frame->within;
	row.key = report_key(&report->options, &whole);
	return overhead_reach(&report->table, &row);
}

/*
 * Visits each row that a stack counts in, once, however often a recursion passes through it. As in
 * perf, the sample's own row gets all of the stack, and any other the part from its first frame on.
 */
static int visit_rows(struct report *report, const struct stack_sum *sum, row_visitor *visit)
{
	uint64_t stamp = ++report->stamp;
	int err = 0;

	if (sum->has_row) {
		struct row *own = overhead_reach(&report->table, &sum->own);

		if (!own)
			return -ENOMEM;
		own->stamp = stamp;
		err = visit(report, own, sum, 0);
	}
	for (size_t i = 0; !err && report->options.children && i < sum->depth; i++) {
		const struct report_frame *frame = frame_at(report, sum, i);
		struct row *row;

		if (!frame->shown)
			continue;
		row = row_of_frame(report, sum, frame);
		if (!row)
			return -ENOMEM;
		row->depth = MAX(row->depth, sum->depth - i);
		if (row->stamp == stamp)
			continue;
		row->stamp = stamp;
		err = visit(report, row, sum, i);
	}
	return err;
}

static int add_children(struct report *report __attribute__((unused)), struct row *row,
			const struct stack_sum *sum, size_t first __attribute__((unused)))
{
	row->children += sum->own.period;
	return 0;
}

static bool has_graph(const struct report *report, const struct row *row, uint64_t floor)
{
	return report->events.items[row->key.event].has_chains &&
	       report_row_weight(report, row) >= floor;
}

/*
 * Few nodes of a graph are heavy enough to be shown, and making the others would take most of the
 * time. So a first pass adds each node's weight to a cell that the hash of its path picks. Nodes
 * share cells, so a cell is an upper bound, and nothing is made under a node whose cell is light.
 */
static uint64_t *weight_bound(const struct report *report, uint64_t path)
{
	return &report->weight_bounds[path >> (64 - WEIGHT_BOUND_BITS)];
}

static int add_to_bounds(struct report *report, struct row *row, const struct stack_sum *sum,
			 size_t first)
{
	uint64_t floor = report_graph_floor(report, row), path = row_key_hash(&row->key);

	if (!has_graph(report, row, floor))
		return 0;
	for (size_t i = first; i < sum->depth; i++) {
		uint64_t *bound;

		path = hash_mix(path, (uintptr_t)frame_at(report, sum, i)->name);
		bound = weight_bound(report, path);
		*bound += MIN(sum->own.period, UINT64_MAX - *bound);
	}
	return 0;
}

static int add_to_graph(struct report *report, struct row *row, const struct stack_sum *sum,
			size_t first)
{
	uint64_t floor = report_graph_floor(report, row), path = row_key_hash(&row->key);
	uint32_t node = CALLTREE_ROOT;

	if (!has_graph(report, row, floor))
		return 0;
	if (!row->graph && !(row->graph = calloc(1, sizeof(*row->graph))))
		return fail_nomem();
	do {
		const char *name = frame_at(report, sum, first)->name;

		node = calltree_child(row->graph, node, name);
		if (!node)
			return -ENOMEM;
		path = hash_mix(path, (uintptr_t)name);
	} while (++first < sum->depth && *weight_bound(report, path) >= floor);
	calltree_add_weight(row->graph, node, sum->own.period);
	return 0;
}

static int visit_stacks(struct report *report, row_visitor *visit)
{
	map_for_each(entry, &report->stacks) {
		if (visit_rows(report, entry->value, visit))
			return -ENOMEM;
	}
	return 0;
}

static int make_graphs(struct report *report)
{
	int err;

	report->weight_bounds = calloc(1 << WEIGHT_BOUND_BITS, sizeof(*report->weight_bounds));
	if (!report->weight_bounds)
		return fail_nomem();
	err = visit_stacks(report, add_to_bounds);
	if (!err)
		err = visit_stacks(report, add_to_graph);
	free(take_ptr(report->weight_bounds));
	return err;
}

int callers_spread(struct report *report)
{
	if (report->options.children && visit_stacks(report, add_children))
		return -ENOMEM;
	return report->options.graph ? make_graphs(report) : 0;
}
