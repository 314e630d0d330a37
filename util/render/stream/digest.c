/* How many of the slow calls spent their time where. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/macros.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/render/common/key_frames.h"
#include "util/render/common/put.h"
#include "util/render/stream/slow_tree.h"

#define DIGEST_PLACES_MAX 4096
#define DIGEST_ROWS_SHOWN 10
#define ELSEWHERE "elsewhere"

static int add_time(struct digest *digest, const char *words, uint64_t ns)
{
	const char *place = intern(&digest->places, words);
	struct digest_row *row;
	uintptr_t position;

	if (!place)
		return -ENOMEM;
	position = (uintptr_t)map_get(&digest->by_place, (uintptr_t)place);
	if (!position) {
		position = digest->rows.count + 1;
		if (vec_push(&digest->rows, (struct digest_row){ place }) ||
		    map_put(&digest->by_place, (uintptr_t)place, (void *)position))
			return -ENOMEM;
	}
	row = &digest->rows.items[position - 1];
	row->calls++;
	row->ns += ns;
	return 0;
}

/* The function of the line, if it is a call, and those around it. */
static int stack_at(const tree_line_list *lines, size_t position, frame_list *stack)
{
	for (;; position = lines->items[position].parent) {
		const struct tree_line *line = &lines->items[position];

		if (!line_is_wait(line) &&
		    vec_push(stack, (char *)line->begin->call.function->name))
			return -ENOMEM;
		if (!position)
			return 0;
	}
}

static int add_place(struct digest *times, const char *state, struct key_frames frames,
		     const char *waker, uint64_t ns)
{
	autofree char *words =
		text_format("%s in %s%s%s%s%s", state, frames.function, frames.caller ? " < " : "",
			    frames.caller ?: "", waker ? ", woken by " : "", waker ?: "");

	if (!words)
		return fail_nomem();
	return add_time(times, words, ns);
}

static int add_wait(struct digest *times, const tree_line_list *lines, size_t position)
{
	const struct tree_line *line = &lines->items[position];
	autovec frame_list stack = {};

	if (line->runnable_ns && add_time(times, "runnable, waiting for a CPU", line->runnable_ns))
		return -ENOMEM;
	if (line->ns == line->runnable_ns)
		return 0;
	if (stack_at(lines, position, &stack))
		return -ENOMEM;
	return add_place(times, "blocked", key_frames_of_wait(&stack, &(frame_list){}),
			 wait_culprit(&line->begin->call.wait), line->ns - line->runnable_ns);
}

static uint64_t running_ns(const struct slow_tree *tree, const tree_line_list *lines,
			   size_t position, size_t after)
{
	uint64_t ns = lines->items[position].ns;

	for (size_t i = position; i < after && !tree->no_sleep_time; i++) {
		if (line_is_wait(&lines->items[i]))
			ns -= MIN(ns, lines->items[i].ns);
	}
	return ns;
}

/* The innermost call that has more than half of the tree's time on a CPU. */
static size_t find_busy_call(const struct slow_tree *tree, const tree_line_list *lines)
{
	uint64_t half_ns = running_ns(tree, lines, 0, lines->count) / 2;
	size_t busy = 0, position = 1;

	while (position < lines->count && lines->items[position].depth > lines->items[busy].depth) {
		size_t after = tree_lines_after(lines, position);

		if (!line_is_wait(&lines->items[position]) &&
		    running_ns(tree, lines, position, after) > half_ns)
			busy = position++;
		else
			position = after;
	}
	return busy;
}

static int add_running(struct digest *times, const struct slow_tree *tree,
		       const tree_line_list *lines)
{
	uint64_t counted_ns = tree->no_sleep_time ? 0 : tree->off_cpu_ns;
	autovec frame_list stack = {};

	if (stack_at(lines, find_busy_call(tree, lines), &stack))
		return -ENOMEM;
	return add_place(times, "running", key_frames_of_sample(&stack, &(frame_list){}), NULL,
			 tree->untraced_ns - MIN(tree->untraced_ns, counted_ns));
}

static int add_waits(struct digest *times, const struct slow_tree *tree,
		     const tree_line_list *lines)
{
	uint64_t unlisted_ns = tree->off_cpu_ns;

	for (size_t i = 0; i < lines->count; i++) {
		if (!line_is_wait(&lines->items[i]))
			continue;
		if (add_wait(times, lines, i))
			return -ENOMEM;
		unlisted_ns -= lines->items[i].ns;
	}
	return add_time(times, "off the CPU, in waits too short to list", unlisted_ns);
}

static int longest_first(const void *left, const void *right)
{
	const struct digest_row *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->place, b->place);
}

static bool has_place(const struct digest *digest, const char *place)
{
	vec_for_each(row, &digest->rows) {
		if (strcmp(row->place, place) == 0)
			return true;
	}
	return false;
}

int digest_add(struct digest *digest, const struct slow_tree *tree, const tree_line_list *lines)
{
	scoped(digest_clear) struct digest times = {};
	const struct digest_row *longest;

	if (add_running(&times, tree, lines))
		return -ENOMEM;
	if (!tree->no_sleep_time && add_waits(&times, tree, lines))
		return -ENOMEM;
	vec_sort(&times.rows, longest_first);
	longest = times.rows.items;
	if (digest->rows.count >= DIGEST_PLACES_MAX && !has_place(digest, longest->place))
		return add_time(digest, ELSEWHERE, tree->duration_ns);
	return add_time(digest, longest->place, tree->duration_ns);
}

static int most_calls_first(const void *left, const void *right)
{
	const struct digest_row *a = left, *b = right;

	return COMPARE(b->calls, a->calls) ?: longest_first(a, b);
}

static void put_row(FILE *out, const struct digest_row *row)
{
	fprintf(out, "# %8" PRIu64 " %10s  ", row->calls, format_duration(row->ns).text);
	put_name(out, row->place);
	put_char(out, '\n');
}

void digest_put(FILE *out, struct digest *digest)
{
	struct digest_row rest = { ELSEWHERE };
	size_t shown = 0;

	if (!digest->rows.count)
		return;
	vec_sort(&digest->rows, most_calls_first);
	fprintf(out, "\n# the slow calls, by where each spent the most time\n# %8s %10s  %s\n",
		"CALLS", "TOTAL", "PLACE");
	vec_for_each(row, &digest->rows) {
		if (shown < DIGEST_ROWS_SHOWN && strcmp(row->place, ELSEWHERE) != 0) {
			put_row(out, row);
			shown++;
		} else {
			rest.calls += row->calls;
			rest.ns += row->ns;
		}
	}
	if (rest.calls)
		put_row(out, &rest);
}

void digest_clear(struct digest *digest)
{
	intern_pool_clear(&digest->places);
	map_clear(&digest->by_place, NULL);
	vec_free(&digest->rows);
}
