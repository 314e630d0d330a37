/*
 * The call graph under a row of "report", laid out as perf does. Frames that all of a branch's
 * weight passes through stand under each other, and a share is given only where a branch starts.
 */
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/text/parts.h"

#define MARGIN 12
#define TRUNK "---"
#define COLUMN_WIDTH 11

struct branch {
	uint64_t weight; /* of the node and all under it */
	uint32_t first, next; /* among the children that are shown, by falling weight; or 0 */
};

struct graph {
	FILE *out;
	const struct call_node *nodes;
	struct branch *branches;
	uint64_t whole; /* the weight of 100% */
	int margin;
};

/* A fork that the present line lies under. */
struct fork {
	const struct fork *outer;
	bool continues; /* more of its branches follow, so its line goes on */
};

static int lightest_first(const void *left, const void *right, void *context)
{
	const struct graph *graph = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(graph->branches[a].weight, graph->branches[b].weight)
		       ?: strcmp(graph->nodes[b].name, graph->nodes[a].name);
}

static int link_branches(struct graph *graph, size_t count, uint64_t floor)
{
	autofree uint32_t *shown = calloc(count, sizeof(*shown));
	struct branch *branches = graph->branches;
	size_t shown_count = 0;

	if (!shown)
		return fail_nomem();
	for (size_t i = count - 1; i > 0; i--) {
		branches[i].weight += graph->nodes[i].self;
		branches[graph->nodes[i].parent].weight += branches[i].weight;
		if (branches[i].weight >= floor)
			shown[shown_count++] = i;
	}
	qsort_r(shown, shown_count, sizeof(*shown), lightest_first, graph);
	for (size_t i = 0; i < shown_count; i++) {
		struct branch *parent = &branches[graph->nodes[shown[i]].parent];

		branches[shown[i]].next = parent->first;
		parent->first = shown[i];
	}
	return 0;
}

/* The child that has all of the node's weight, or 0. */
static uint32_t only_child(const struct graph *graph, uint32_t node)
{
	uint32_t child = graph->branches[node].first;

	return child && graph->branches[child].weight == graph->branches[node].weight ? child : 0;
}

static void write_indent(const struct graph *graph, const struct fork *fork)
{
	if (!fork) {
		fprintf(graph->out, "%*s", graph->margin, "");
		return;
	}
	write_indent(graph, fork->outer);
	fprintf(graph->out, "%-*s", COLUMN_WIDTH, fork->continues ? "|" : "");
}

/* Writes the frames from node on until they fork or end, and returns the last. */
static uint32_t write_run(const struct graph *graph, uint32_t node, const struct fork *fork)
{
	for (;; node = only_child(graph, node)) {
		text_print(graph->out, 0, graph->nodes[node].name);
		fputc('\n', graph->out);
		if (!only_child(graph, node))
			return node;
		write_indent(graph, fork);
	}
}

static void write_fork(const struct graph *graph, uint32_t parent, const struct fork *outer)
{
	for (uint32_t node = graph->branches[parent].first; node;
	     node = graph->branches[node].next) {
		struct fork fork = { outer, graph->branches[node].next };

		write_indent(graph, outer);
		fputs("|\n", graph->out);
		write_indent(graph, outer);
		fprintf(graph->out, "%c--%.2f%%--", fork.continues ? '|' : ' ',
			report_percent(graph->branches[node].weight, graph->whole));
		write_fork(graph, write_run(graph, node, &fork), &fork);
	}
}

/* Writes the frames that all of the row's stacks start with, and returns the last, or the root. */
static uint32_t write_trunk(struct graph *graph, const char *already_said)
{
	uint32_t last = CALLTREE_ROOT, node = only_child(graph, last);

	if (node && already_said && strcmp(graph->nodes[node].name, already_said) == 0) {
		last = node;
		node = only_child(graph, last);
	}
	if (!node)
		return last;
	fprintf(graph->out, "%*s|\n%*s" TRUNK, MARGIN, "", MARGIN, "");
	graph->margin += strlen(TRUNK);
	return write_run(graph, node, NULL);
}

int report_write_graph(FILE *out, const struct report *report, const struct row *row)
{
	struct graph graph = { out, .whole = report_total(report, &row->key)->period, MARGIN };
	bool starts_with_symbol = report->options.keys[0] == SORT_SYM;
	autofree struct branch *branches = NULL;
	uint32_t last;

	if (!row->graph)
		return 0;
	branches = calloc(row->graph->nodes.count, sizeof(*branches));
	if (!branches)
		return fail_nomem();
	graph.nodes = row->graph->nodes.items;
	graph.branches = branches;
	if (link_branches(&graph, row->graph->nodes.count, report_graph_floor(report, row)))
		return -ENOMEM;
	last = write_trunk(&graph, starts_with_symbol ? row->key.sym : NULL);
	write_fork(&graph, last, NULL);
	if (graph.margin > MARGIN || branches[last].first)
		fputc('\n', out);
	return 0;
}
