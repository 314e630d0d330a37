/* Turns the events of a slow call into lines, and folds those that repeat. */
#include <string.h>
#include <sys/param.h>

#include "util/render/stream/slow_tree.h"

/* The longest sequence of calls that is recognised as the body of a loop. */
#define PERIOD_MAX 16

static bool same_wait(const struct wait *a, const struct wait *b)
{
	return a->end == b->end && a->by_tid == b->by_tid;
}

static bool same_return(const struct event *a, const struct event *b)
{
	if (!a || !b)
		return a == b;
	return a->cpu == b->cpu && (!a->call.has_value || a->call.value == b->call.value);
}

/* But for their times and counts. */
static bool same_line(const struct tree_line *a, const struct tree_line *b)
{
	const struct call_event *one = &a->begin->call, *other = &b->begin->call;

	if (a->depth != b->depth || one->function != other->function ||
	    a->begin->cpu != b->begin->cpu)
		return false;
	if (line_is_wait(a))
		return same_wait(&one->wait, &other->wait);
	return one->caller == other->caller && same_return(a->end, b->end) &&
	       strcmp(one->arguments ?: "", other->arguments ?: "") == 0;
}

/* Folds the last lines, this many, into those before them, if the two runs are the same. */
static bool fold_run(tree_line_list *lines, size_t length)
{
	struct tree_line *later = lines->items + lines->count - length, *earlier = later - length;

	for (size_t i = 0; i < length; i++) {
		if (!same_line(&earlier[i], &later[i]))
			return false;
	}
	for (size_t i = 0; i < length; i++) {
		earlier[i].count += later[i].count;
		earlier[i].ns += later[i].ns;
		earlier[i].runnable_ns += later[i].runnable_ns;
		earlier[i].longest_ns = MAX(earlier[i].longest_ns, later[i].longest_ns);
	}
	lines->count -= length;
	return true;
}

/* A line at this depth has just become complete. Tries it alone, then with those before it. */
static void fold_latest(tree_line_list *lines, uint32_t depth)
{
	unsigned int period = 0;

	for (size_t length = 1; 2 * length < lines->count && period < PERIOD_MAX; length++) {
		uint32_t found = lines->items[lines->count - length].depth;

		if (found < depth)
			return;
		if (found > depth)
			continue;
		if (fold_run(lines, length))
			return;
		period++;
	}
}

static int add_line(tree_line_list *lines, const struct event *event, uint32_t parent)
{
	struct tree_line line = { .begin = event, .parent = parent, .count = 1 };

	if (lines->count)
		line.depth = lines->items[parent].depth + 1;
	if (line_is_wait(&line)) {
		line.ns = line.longest_ns = event->call.duration_ns;
		line.runnable_ns = event->call.wait.runnable_ns;
	}
	return vec_push(lines, line);
}

static void close_call(tree_line_list *lines, const struct event *event, uint32_t position)
{
	struct tree_line *line = &lines->items[position];

	if (event->type == EVENT_RETURN) {
		line->end = event;
		line->ns = event->call.duration_ns;
	} else if (event->type == EVENT_UNFINISHED) {
		line->ns = MAX(event->time_ns, line->begin->time_ns) - line->begin->time_ns;
	} else if (position == lines->count - 1 && line->begin->time_ns == event->time_ns) {
		/* A return whose entry was lost comes with a made-up one. */
		lines->count--;
	}
	line->longest_ns = line->ns;
}

int tree_lines_of(const struct slow_tree *tree, bool fold, tree_line_list *lines)
{
	uint32_t open = 0; /* the position of the innermost open call */

	for (const struct event *event = tree->root; event < tree->root + tree->events; event++) {
		if (event->type == EVENT_ENTER || event->type == EVENT_OFF_CPU) {
			if (add_line(lines, event, open))
				return -ENOMEM;
		} else {
			close_call(lines, event, open);
			open = lines->items[open].parent;
		}
		if (event->type == EVENT_ENTER)
			open = lines->count - 1;
		else if (fold && (event->type == EVENT_RETURN || event->type == EVENT_OFF_CPU))
			fold_latest(lines, lines->items[open].depth + 1);
	}
	return 0;
}

size_t tree_lines_after(const tree_line_list *lines, size_t position)
{
	size_t after = position + 1;

	while (after < lines->count && lines->items[after].depth > lines->items[position].depth)
		after++;
	return after;
}
