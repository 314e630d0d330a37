/* Folding the repeats of a slow call's tree. */
#include "tests/unit/unit.h"

#include "util/base/hash.h"
#include "util/render/stream/slow_tree.h"

#define EVENTS_MAX 600
#define DEPTH_MAX 5

static const struct function functions[] = { { .name = "a" }, { .name = "b" } };

/* Few functions, so that much repeats. Returns the number of events. */
static size_t make_tree(struct event *events, uint64_t *seed)
{
	size_t count = 0, depth = 0;

	do {
		bool is_full = count + DEPTH_MAX + 2 >= EVENTS_MAX;
		uint64_t choice = random_next(seed) % 8;
		struct event *event = &events[count++];

		*event = (struct event){ .call.duration_ns = random_next(seed) % 1000 };
		if (!depth || (!is_full && depth < DEPTH_MAX && choice < 3)) {
			event->type = EVENT_ENTER;
			event->call.function = &functions[choice % 2];
			depth++;
		} else if (!is_full && (choice == 3 || depth == 1)) {
			event->type = EVENT_OFF_CPU;
		} else {
			event->type = EVENT_RETURN;
			depth--;
		}
	} while (depth);
	return count;
}

/* Changes if a call, or any of its time, moves to another stack. */
static uint64_t checksum(const tree_line_list *lines)
{
	uint64_t stacks[DEPTH_MAX + 2] = { HASH_START }, sum = 0;

	vec_for_each(line, lines) {
		const char *name = line_is_wait(line) ? "wait" : line->begin->call.function->name;

		assert_true(!line->depth || lines->items[line->parent].depth == line->depth - 1);
		stacks[line->depth + 1] = hash_text(stacks[line->depth], name);
		sum += stacks[line->depth + 1] * (line->ns + ((uint64_t)line->count << 32));
	}
	return sum;
}

TEST(folding_keeps_the_calls_and_the_time_of_every_stack)
{
	static struct event events[EVENTS_MAX];

	for (uint64_t seed = 0, round = 0; round < 500; round++) {
		const struct slow_tree tree = { events, make_tree(events, &seed) };
		autovec tree_line_list whole = {}, folded = {};

		assert_int_equal(tree_lines_of(&tree, false, &whole), 0);
		assert_int_equal(tree_lines_of(&tree, true, &folded), 0);
		assert_true(folded.count < whole.count);
		assert_int_equal(checksum(&folded), checksum(&whole));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folding_keeps_the_calls_and_the_time_of_every_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
