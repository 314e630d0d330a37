#include "tests/unit/unit.h"

#include <string.h>

#include "tests/unit/capture.h"
#include "util/base/scope.h"
#include "util/render/common/writers.h"

static void add_stack(struct calltree *tree, uint64_t weight, const char *const *names)
{
	uint32_t node = CALLTREE_ROOT;

	for (; *names; names++)
		node = calltree_child(tree, node, *names);
	calltree_add_weight(tree, node, weight);
}

#define ADD(tree, weight, ...) add_stack(tree, weight, (const char *[]){ __VA_ARGS__, NULL })

static void assert_folded(const struct calltree *tree, const char *expected)
{
	scoped(capture_clear) struct capture out = {};

	assert_int_equal(folded_write(capture_open(&out), tree), 0);
	assert_string_equal(capture_text(&out), expected);
}

TEST(stacks_without_weight_are_left_out)
{
	scoped(calltree_clear) struct calltree tree = {};

	assert_folded(&tree, "");
	ADD(&tree, 0, "a", "b");
	assert_folded(&tree, "");
}

TEST(stacks_are_sorted_and_merged_by_text)
{
	scoped(calltree_clear) struct calltree tree = {};
	char twin[] = "b";

	ADD(&tree, 1, "b", "z");
	ADD(&tree, 2, "a", "b", "c");
	ADD(&tree, 4, twin, "z");
	ADD(&tree, 8, "b");
	ADD(&tree, 16, "b", "x;y\n");
	assert_folded(&tree, "a;b;c 2\nb 8\nb;x:y? 16\nb;z 5\n");
}

static int sum_up(void *sum, const struct call_path *path)
{
	*(uint64_t *)sum += path->self * path->depth;
	return 0;
}

TEST(nodes_keep_their_index_and_the_walk_finds_every_weight)
{
	static const char *const names[] = { "a", "b", "c", "d", "e" };
	scoped(calltree_clear) struct calltree tree = {};
	uint64_t expected = 0, sum = 0;
	size_t nodes = 0;

	for (int pass = 0; pass < 2; pass++) {
		uint64_t seed = 1;

		nodes = tree.nodes.count;
		for (int i = 0; i < 5000; i++) {
			uint64_t depth = i ? 1 + random_next(&seed) % 9 : 100000;
			uint32_t node = CALLTREE_ROOT;

			for (uint64_t level = 0; level < depth; level++)
				node = calltree_child(&tree, node, names[random_next(&seed) % 5]);
			calltree_add_weight(&tree, node, i + 1);
			expected += (i + 1) * depth;
		}
	}
	assert_int_equal(tree.nodes.count, nodes);
	assert_int_equal(calltree_walk(&tree, sum_up, &sum), 0);
	assert_int_equal(sum, expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_without_weight_are_left_out),
		cmocka_unit_test(stacks_are_sorted_and_merged_by_text),
		cmocka_unit_test(nodes_keep_their_index_and_the_walk_finds_every_weight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
