/* The figures of "ptool profile", and its table. */
#include "tests/unit/player.h"

#include <string.h>

#include "util/model/series.h"
#include "util/render/common/writers.h"
#include "util/sinks/sinks.h"
#include "util/stats/stats.h"

static const struct function functions[] = {
	{ .name = "root", .index = 0 },
	{ .name = "walk", .index = 1 },
	{ .name = "lock", .module = "fs", .index = 2 },
	{ .name = "walk", .index = 70 },
};
#define ROOT (&functions[0])
#define WALK (&functions[1])
#define LOCK (&functions[2])
#define OTHER_WALK (&functions[3])

struct stage {
	struct player tasks[3];
	struct result result;
	struct capture capture;
};

static struct player *stage_open(struct stage *stage, struct function_table_config config)
{
	struct sink *sink;

	config.stacks = true;
	assert_int_equal(function_table_create(&config, &sink), 0);
	*stage = (struct stage){ .tasks = { { sink, { 1, 1, "cat" } },
					    { sink, { 2, 2, "cat" } },
					    { sink, { 0, 0, "<idle>" } } } };
	capture_open(&stage->capture);
	return stage->tasks;
}

static void stage_end(struct stage *stage)
{
	struct sink *sink = stage->tasks->sink;

	for (size_t i = 0; i < ARRAY_SIZE(stage->tasks); i++)
		end_task(&stage->tasks[i]);
	assert_int_equal(sink->ops->snapshot(sink, &stage->result, true), 0);
}

static void stage_close(struct stage *stage)
{
	sink_destroy(stage->tasks->sink);
	result_clear(&stage->result);
	capture_close(&stage->capture);
}

#define STAGE scoped(stage_close) struct stage

static const struct series *series_of(const struct stage *stage, const char *name)
{
	static const struct series none;

	vec_for_each(series, &stage->result.series) {
		if (strcmp(series->name, name) == 0)
			return series;
	}
	return &none;
}

#define assert_series(stage, name, calls, total, self)                     \
	do {                                                               \
		assert_int_equal(series_of(stage, name)->count, calls);    \
		assert_int_equal(series_of(stage, name)->total_ns, total); \
		assert_int_equal(series_of(stage, name)->self_ns, self);   \
	} while (0)

TEST(recursion_counts_once_and_another_task_is_no_recursion)
{
	STAGE s;
	struct player *task = stage_open(&s, (struct function_table_config){});

	enter(task, 0, WALK);
	enter(task, 10, LOCK);
	enter(task, 20, OTHER_WALK);
	leaf(task + 2, 25, WALK, 1000);
	leaf(task, 30, WALK, 30);
	leave(task, 80);
	leave(task, 90);
	leave(task, 100);
	stage_end(&s);
	assert_series(&s, "walk", 4, 1100, 1080);
	assert_series(&s, "lock", 1, 80, 20);
	assert_int_equal(series_mean(series_of(&s, "walk")), (100 + 60 + 30 + 1000) / 4);
	folded_write(outfile_stream(s.capture.file), &s.result.stacks);
	assert_string_equal(captured(&s.capture), "cat;walk 20\n"
						  "cat;walk;lock 20\n"
						  "cat;walk;lock;walk 30\n"
						  "cat;walk;lock;walk;walk 30\n"
						  "swapper;walk 1000\n");
}

TEST(untimed_calls_are_counted_and_the_calls_inside_them_keep_their_time)
{
	STAGE s;
	struct player *task = stage_open(&s, (struct function_table_config){});

	enter(task, 0, ROOT);
	enter(task, 10, WALK);
	leaf(task, 20, WALK, 30);
	end_call(task, 60, EVENT_MISSED);
	leave(task, 100);
	enter(task, 200, LOCK);
	end_call(task, 900, EVENT_UNFINISHED);
	stage_end(&s);
	assert_series(&s, "root", 1, 100, 70);
	assert_series(&s, "walk", 1, 30, 30);
	assert_series(&s, "lock", 0, 0, 0);
	assert_int_equal(series_of(&s, "walk")->missed, 1);
	assert_int_equal(series_of(&s, "lock")->unfinished, 1);
}

TEST(sleep_and_short_calls_can_be_left_out)
{
	STAGE s;
	struct player *task = stage_open(&s, (struct function_table_config){ 20, true });

	enter(task, 0, ROOT);
	leaf(task, 10, LOCK, 19);
	enter(task, 50, WALK);
	wake(task, 1060, 1000);
	leave(task, 1070);
	leave(task, 1100);
	stage_end(&s);
	assert_series(&s, "root", 1, 100, 80);
	assert_series(&s, "walk", 1, 20, 20);
	assert_int_equal(s.result.series.count, 2);
}

static int add_self(void *sum, const struct call_path *path)
{
	*(uint64_t *)sum += path->self;
	return 0;
}

/* Tasks take turns at random, on CPUs whose clocks differ by more than a call lasts. */
TEST(self_times_add_up_to_the_roots)
{
	uint64_t seed = 1, now = 1000, self = 0, folded = 0, entered = 0, closed = 0;
	STAGE s;
	struct player *tasks = stage_open(&s, (struct function_table_config){});

	for (int step = 0; step < 30000 || tasks[0].depth + tasks[1].depth; step++) {
		struct player *task = &tasks[random_next(&seed) % 2];
		uint64_t choice = random_next(&seed) % 100;
		uint64_t time = (now += random_next(&seed) % 50) - random_next(&seed) % 2 * 200;

		if (step < 30000 && (!task->depth || (choice < 48 && task->depth < PLAYER_DEPTH))) {
			enter(task, time, task->depth ? &functions[1 + choice % 3] : ROOT);
			entered++;
		} else if (task->depth) {
			end_call(task, time,
				 choice == 99 && task->depth > 1 ? EVENT_MISSED : EVENT_RETURN);
		}
	}
	stage_end(&s);
	vec_for_each(series, &s.result.series) {
		self += series->self_ns;
		closed += series->count + series->missed;
		assert_in_range(series->total_ns, series->self_ns, series_of(&s, "root")->total_ns);
		assert_in_range(series_mean(series), series->min_ns, series->max_ns);
	}
	calltree_walk(&s.result.stacks, add_self, &folded);
	assert_int_equal(closed, entered);
	assert_int_equal(self, series_of(&s, "root")->total_ns);
	assert_int_equal(folded, self);
}

static const char *table_by(struct stage *stage, const char *name)
{
	enum figure key = figure_find(name);

	capture_close(&stage->capture);
	sort_series(&stage->result, key);
	profile_text_write(outfile_stream(capture_open(&stage->capture)),
			   &(struct document){ &stage->result, .style.sorted_by = key });
	return captured(&stage->capture);
}

TEST(the_table_has_perfs_widths)
{
	STAGE s;
	struct player *task = stage_open(&s, (struct function_table_config){});

	enter(task, 0, ROOT);
	leaf(task, 10, LOCK, 1234567);
	leaf(task, 2000000, LOCK, 3);
	leave(task, 2000050);
	enter(task, 3000000, WALK);
	end_call(task, 4000000, EVENT_UNFINISHED);
	stage_end(&s);
	assert_string_equal(table_by(&s, "total"),
			    "# Total (us)   Avg (us)   Max (us)      Count   Function\n"
			    "    2000.050   2000.050   2000.050          1   root\n"
			    "    1234.570    617.285   1234.567          2   lock [fs]\n");
	assert_string_equal(
		table_by(&s, "Self"),
		"# Total (us)   Avg (us)   Max (us)      Count    Self (us)   Function\n"
		"    1234.570    617.285   1234.567          2     1234.570   lock [fs]\n"
		"    2000.050   2000.050   2000.050          1      765.480   root\n");
}

TEST(each_key_sorts_by_its_figure)
{
	static const char *const orders[][2] = {
		{ "total", "wlr" }, { "avg", "rwl" },  { "max", "wrl" }, { "count", "lwr" },
		{ "name", "lrw" },  { "self", "wlr" }, { "min", "rlw" }, { "p99", "rlw" },
	};
	uint64_t now = 0;
	STAGE s;
	struct player *task = stage_open(&s, (struct function_table_config){});

	leaf(task, now, ROOT, 5000);
	leaf(task, now += 100000, WALK, 90000);
	for (int i = 0; i < 200; i++) {
		leaf(task, now += 100000, WALK, 10);
		leaf(task, now += 100, LOCK, 30);
		leaf(task, now += 100, LOCK, 30);
	}
	stage_end(&s);
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		table_by(&s, orders[i][0]);
		for (size_t row = 0; row < 3; row++)
			assert_int_equal(s.result.series.items[row].name[0], orders[i][1][row]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once_and_another_task_is_no_recursion),
		cmocka_unit_test(
			untimed_calls_are_counted_and_the_calls_inside_them_keep_their_time),
		cmocka_unit_test(sleep_and_short_calls_can_be_left_out),
		cmocka_unit_test(self_times_add_up_to_the_roots),
		cmocka_unit_test(the_table_has_perfs_widths),
		cmocka_unit_test(each_key_sorts_by_its_figure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
