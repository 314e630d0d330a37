/* Prints the tree of a slow call. */
#include <inttypes.h>

#include "util/base/number.h"
#include "util/render/common/put.h"
#include "util/render/stream/slow_tree.h"
#include "util/render/stream/trace_fields.h"

struct printer {
	FILE *out;
	const struct graph_layout *layout;
	const tree_line_list *lines;
};

const char *wait_culprit(const struct wait *wait)
{
	if (wait->end == WAIT_WOKEN_BY_INTERRUPT)
		return "an interrupt";
	if (wait->end == WAIT_WOKEN_BY_SOFTIRQ)
		return "a soft interrupt";
	return wait->by_comm;
}

static void put_heading(FILE *out, const struct slow_tree *tree)
{
	const struct task *task = tree->root->task;

	put_text(out, "\n# ");
	put_name(out, task->comm);
	fprintf(out, ", pid %u, tid %u, CPU %u, at ", task->pid, task->tid, tree->root->cpu);
	trace_put_time(out, tree->root->time_ns, 0);
	fprintf(out, ": %s %s, %s off the CPU", tree->unfinished ? "unfinished after" : "took",
		format_duration(tree->duration_ns).text, format_duration(tree->off_cpu_ns).text);
	if (tree->untraced_ns < tree->duration_ns)
		fprintf(out, "; about %s without tracing", format_duration(tree->untraced_ns).text);
	put_char(out, '\n');
	if (tree->left_out)
		fprintf(out, "# left out: %" PRIu64 " calls, each under %s\n", tree->left_out,
			format_duration(tree->floor_ns).text);
}

/* A sum would hide one slow call among many quick ones, so such a one is named. */
static void put_count(FILE *out, const struct tree_line *line)
{
	fprintf(out, "%u times", line->count);
	if (line->longest_ns > line->ns / 2 + line->ns / 2 / line->count)
		fprintf(out, ", once %s", format_duration(line->longest_ns).text);
}

static void put_culprit(FILE *out, const char *lead, const struct wait *wait)
{
	if (!wait_culprit(wait))
		return;
	put_text(out, lead);
	put_name(out, wait_culprit(wait));
	if (wait->by_comm)
		fprintf(out, " (%u)", wait->by_tid);
}

static void put_wait(FILE *out, const struct tree_line *line)
{
	const struct wait *wait = &line->begin->call.wait;

	put_text(out, "/* ");
	if (wait->end == WAIT_PREEMPTED) {
		fprintf(out, "runnable for %s", format_duration(line->ns).text);
		put_culprit(out, ", behind ", wait);
	} else {
		fprintf(out, "blocked for %s", format_duration(line->ns - line->runnable_ns).text);
		put_culprit(out, ", woken by ", wait);
		if (line->runnable_ns)
			fprintf(out, ", then runnable for %s",
				format_duration(line->runnable_ns).text);
	}
	if (line->count > 1) {
		put_text(out, "; ");
		put_count(out, line);
	}
	put_text(out, " */");
}

/* from is the line's begin or its end. */
static void put_line(const struct printer *printer, const struct tree_line *line,
		     const struct event *from, enum graph_shape shape)
{
	struct event event = *from;

	event.call.depth = line->depth;
	event.call.duration_ns = line->ns;
	if (shape == GRAPH_LEAF) {
		event.call.has_value = line->end->call.has_value;
		event.call.value = line->end->call.value;
	}
	graph_put_line(printer->out, printer->layout, shape, &event);
	if (shape == GRAPH_COMMENT) {
		put_wait(printer->out, line);
	} else if (from == line->begin && line->count > 1) {
		put_text(printer->out, " /* ");
		put_count(printer->out, line);
		put_text(printer->out, " */");
	}
	put_char(printer->out, '\n');
}

/* A call with only waits inside keeps its one line, and they follow it. */
static bool is_leaf(const struct tree_line *line, const struct tree_line *after)
{
	for (const struct tree_line *inside = line + 1; inside < after; inside++) {
		if (!line_is_wait(inside))
			return false;
	}
	return line->end && line->end->cpu == line->begin->cpu;
}

/* Returns the position after it. The kernel's return stack bounds the recursion. */
static size_t put_call(const struct printer *printer, size_t position)
{
	const struct tree_line *line = &printer->lines->items[position];
	size_t after = tree_lines_after(printer->lines, position);
	bool leaf = is_leaf(line, printer->lines->items + after);

	if (line_is_wait(line)) {
		put_line(printer, line, line->begin, GRAPH_COMMENT);
		return after;
	}
	put_line(printer, line, line->begin, leaf ? GRAPH_LEAF : GRAPH_OPEN);
	for (size_t inside = position + 1; inside < after;)
		inside = put_call(printer, inside);
	if (line->end && !leaf)
		put_line(printer, line, line->end,
			 line->end->cpu == line->begin->cpu ? GRAPH_CLOSE : GRAPH_NAMED_CLOSE);
	return after;
}

void tree_put(FILE *out, const struct graph_layout *layout, const struct slow_tree *tree,
	      const tree_line_list *lines)
{
	put_heading(out, tree);
	put_call(&(struct printer){ out, layout, lines }, 0);
}
