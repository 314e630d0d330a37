/* The text of "trace --slower": each tree with its repeats folded, and a digest of them all. */
#pragma once

#include "util/base/map.h"
#include "util/render/stream/graph_line.h"
#include "util/sinks/sinks.h"

/* A call or a wait, which stands for count equal ones. The times are their sums. */
struct tree_line {
	const struct event *begin; /* EVENT_ENTER or EVENT_OFF_CPU, of the first */
	const struct event *end; /* its EVENT_RETURN; else NULL */
	uint32_t parent; /* the position of the call around it */
	uint32_t depth;
	uint32_t count;
	uint64_t ns;
	uint64_t longest_ns;
	uint64_t runnable_ns; /* of waits */
};

/* Each call comes before the lines inside it, which are deeper. They point into the tree. */
typedef VEC(struct tree_line) tree_line_list;

static inline bool line_is_wait(const struct tree_line *line)
{
	return line->begin->type == EVENT_OFF_CPU;
}

/*
 * Fills an empty list. With fold, calls that repeat those just before them, with all that is
 * inside, are added to those.
 */
int tree_lines_of(const struct slow_tree *tree, bool fold, tree_line_list *lines);

/* The position after the line and all that is inside it. */
size_t tree_lines_after(const tree_line_list *lines, size_t position);

/* The heading, and the lines. */
void tree_put(FILE *out, const struct graph_layout *layout, const struct slow_tree *tree,
	      const tree_line_list *lines);

/* The name of a task, or words such as "an interrupt"; NULL if it is not known. */
const char *wait_culprit(const struct wait *wait);

struct digest_row {
	const char *place;
	uint64_t calls;
	uint64_t ns;
};

/* Time by place, with the places in words. Zeroed is empty. */
struct digest {
	struct intern_pool places;
	struct map by_place; /* interned place -> position in rows + 1 */
	VEC(struct digest_row) rows;
};

/* Counts a slow call under the place where it spent the most time. */
int digest_add(struct digest *digest, const struct slow_tree *tree, const tree_line_list *lines);

/* Nothing if it is empty. Nothing can be added afterwards. */
void digest_put(FILE *out, struct digest *digest);
void digest_clear(struct digest *digest);
