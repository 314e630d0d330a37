/* The text of both tracers, and --slower, on events that a real kernel gives rarely or never. */
#include "tests/unit/player.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/render/stream/sinks.h"
#include "util/render/stream/trace_fields.h"

static const struct function outer = { .name = "outer" }, inner = { .name = "inner" },
			     getattr = { .name = "getattr", .module = "overlay" };

/* Two tasks on CPU 0, which play into the text sink or into a --slower sink before it. */
struct stage {
	struct capture capture;
	struct sink *text;
	struct sink *slower;
	struct player cat;
	struct player dd;
};

static void stage_open(struct stage *stage, struct graph_layout layout, uint64_t threshold_ns)
{
	layout.cpus = layout.cpus ?: 2;
	*stage = (struct stage){ .cat.task = { 10, 11, "cat" }, .dd.task = { 20, 20, "dd" } };
	assert_int_equal(graph_text_create(capture_open(&stage->capture), &layout, threshold_ns,
					   &stage->text),
			 0);
	stage->cat.sink = stage->dd.sink = stage->text;
}

static void stage_open_slower(struct stage *stage, struct slower_config config)
{
	stage_open(stage, (struct graph_layout){}, 0);
	config.take_tree = graph_text_take_tree;
	assert_int_equal(slower_create(&config, stage->text, &stage->slower), 0);
	stage->cat.sink = stage->dd.sink = stage->slower;
}

static void stage_close(struct stage *stage)
{
	end_task(&stage->cat);
	end_task(&stage->dd);
	sink_destroy(stage->slower);
	sink_destroy(stage->text);
	capture_close(&stage->capture);
}

#define DIGEST \
	"\n# the slow calls, by where each spent the most time\n#    CALLS      TOTAL  PLACE\n"

#define STAGE scoped(stage_close) struct stage
#define assert_text(stage, text) \
	assert_string_equal(captured_last(&(stage).capture, (stage).cat.sink), text)

TEST(durations_keep_seven_digits_and_get_their_marks)
{
	static const uint64_t durations[] = { 7,	10000,	   10001,      100001,	   1000001,
					      12345678, 123456789, 1234567890, 12345678901 };
	STAGE s;

	stage_open(&s, (struct graph_layout){ .cpus = 12 }, 0);
	for (size_t i = 0; i < ARRAY_SIZE(durations); i++)
		leaf(&s.cat, i * 100 * NS_PER_SEC, &inner, durations[i]);
	assert_text(s, "  0)   0.007 us    |  inner();\n"
		       "  0)   10.000 us   |  inner();\n"
		       "  0) + 10.001 us   |  inner();\n"
		       "  0) ! 100.001 us  |  inner();\n"
		       "  0) # 1000.001 us |  inner();\n"
		       "  0) * 12345.67 us |  inner();\n"
		       "  0) @ 123456.7 us |  inner();\n"
		       "  0) $ 1234567 us  |  inner();\n"
		       "  0) $ 12345678 us |  inner();\n");
}

TEST(cpus_interleave_and_a_migrated_call_is_named)
{
	STAGE s;

	stage_open(&s, (struct graph_layout){}, 0);
	s.dd.cpu = 1;
	enter(&s.cat, 100, &outer);
	enter(&s.cat, 200, &inner);
	leaf(&s.dd, 250, &getattr, 30);
	leave(&s.cat, 300);
	s.cat.cpu = 1;
	leave(&s.cat, 900);
	assert_text(s, " 0)               |  outer() {\n"
		       " 0)   0.100 us    |    inner();\n"
		       " 1)   0.030 us    |  getattr [overlay]();\n"
		       " ------------------------------------------\n"
		       " 1)     dd-20      =>     cat-11    \n"
		       " ------------------------------------------\n\n"
		       " 1)   0.800 us    |  } /* outer */\n");
}

TEST(a_sleeping_call_shows_after_two_flushes)
{
	STAGE s;

	stage_open(&s, (struct graph_layout){}, 0);
	enter(&s.cat, 100, &inner);
	s.text->ops->flush(s.text);
	leave(&s.cat, 200);
	enter(&s.cat, 300, &outer);
	s.text->ops->flush(s.text);
	s.text->ops->flush(s.text);
	assert_string_equal(captured(&s.capture), " 0)   0.100 us    |  inner();\n"
						  " 0)               |  outer() {\n");
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0, length = strlen(part);

	for (; *text; text++)
		count += *text == *part && strncmp(text, part, length) == 0;
	return count;
}

TEST(a_quiet_cpu_does_not_hold_up_a_busy_one)
{
	const char *text;
	STAGE s;

	stage_open(&s, (struct graph_layout){}, 0);
	s.dd.cpu = 1;
	enter(&s.cat, 0, &outer);
	for (int i = 1; i <= 10000; i++)
		leaf(&s.dd, i * 10, &inner, 5);
	text = captured(&s.capture);
	assert_int_equal(occurrences(text, "inner();"), 10000);
	assert_int_equal(occurrences(text, "outer() {"), 1);
}

TEST(values_arguments_and_callers)
{
	STAGE s;

	stage_open(&s, (struct graph_layout){}, 0);
	enter_call(&s.cat, 0, (struct call_event){ &outer, &inner, .arguments = "fd=3, n=\033" });
	enter(&s.cat, 10, &inner);
	leave_with(&s.cat, 20, (uint32_t)-2);
	enter(&s.cat, 30, &inner);
	leave_with(&s.cat, 40, 0xffff888000000000);
	leave_with(&s.cat, 50, -14);
	assert_text(s, " 0)               |  outer(fd=3, n=?) { /* <-inner */\n"
		       " 0)   0.010 us    |    inner(); /* = -2 */\n"
		       " 0)   0.010 us    |    inner(); /* = 0xffff888000000000 */\n"
		       " 0)   0.050 us    |  } /* outer = -14 */\n");
}

TEST(hexadecimal_values_and_loss)
{
	STAGE s;

	stage_open(&s, (struct graph_layout){ .hex_values = true }, 0);
	enter(&s.cat, 10, &inner);
	leave_with(&s.cat, 20, (uint32_t)-2);
	enter(&s.cat, 30, &outer);
	play(&s.cat, (struct event){ EVENT_LOSS, .lost = 7 });
	end_call(&s.cat, 40, EVENT_MISSED);
	assert_text(s, " 0)   0.010 us    |  inner(); /* = 0xfffffffe */\n"
		       " 0)               |  outer() {\n"
		       "CPU:0 [LOST 7 EVENTS]\n");
}

TEST(a_lost_entry_is_not_made_up)
{
	STAGE s;

	stage_open(&s, (struct graph_layout){}, 0);
	enter(&s.cat, 100, &outer);
	end_call(&s.cat, 200, EVENT_MISSED);
	enter(&s.cat, 200, &getattr);
	end_call(&s.cat, 200, EVENT_MISSED);
	leaf(&s.cat, 300, &inner, 10);
	assert_text(s, " 0)               |  outer() {\n"
		       " 0)   0.010 us    |  inner();\n");
}

TEST(a_threshold_leaves_closing_lines)
{
	STAGE s;

	stage_open(&s, (struct graph_layout){}, 1000);
	enter(&s.cat, 0, &outer);
	leaf(&s.cat, 10, &inner, 999);
	leaf(&s.cat, 2000, &inner, 1000);
	leave(&s.cat, 4000);
	assert_text(s, " 0)   1.000 us    |    } /* inner */\n"
		       " 0)   4.000 us    |  } /* outer */\n");
}

TEST(function_lines_round_their_time_and_disarm_names)
{
	scoped(capture_close) struct capture capture;
	struct player player = { .task = { 5, 5, "a\033[2J" }, .cpu = 1 };
	const struct function *frames[] = { &getattr, &outer };

	assert_int_equal(function_text_create(capture_open(&capture),
					      &(struct function_layout){ .irq_info = true },
					      &player.sink),
			 0);
	play(&player, (struct event){ EVENT_HIT, .time_ns = 1999999500, .flags = 0xfd,
				      .preempt_count = 0x1a, .call = { &getattr, &outer } });
	play(&player, (struct event){ EVENT_STACK, .time_ns = 2000001499, .stack = { frames, 2 } });
	assert_string_equal(captured(&capture),
			    "           a?[2J-5       [001] DNZa1     2.000000: getattr <-outer\n"
			    "           a?[2J-5       [001] .....     2.000001: <stack trace>\n"
			    " => getattr\n => outer\n");
	sink_destroy(player.sink);
}

TEST(each_mix_of_requests_to_reschedule_has_the_kernels_letter)
{
	static const uint8_t flags[] = { 0x00, 0x04, 0x20, 0x24, 0x02, 0x06, 0x22, 0x26 };
	char text[64] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (size_t i = 0; i < sizeof(flags); i++)
		trace_put_flags(out, &(struct event){ .flags = flags[i] });
	fclose(out);
	assert_string_equal(text, "......n....p....N....l....b....L....B...");
}

TEST(slow_trees_come_whole_and_fast_ones_not_at_all)
{
	STAGE s;

	stage_open_slower(&s, (struct slower_config){ .threshold_ns = 5000 });
	leaf(&s.cat, 0, &outer, 5000);
	wake(&s.cat, 5500, 400);
	enter_call(&s.cat, 6000, (struct call_event){ &outer, .arguments = "n=1" });
	enter(&s.cat, 6100, &inner);
	enter(&s.dd, 7000, &outer);
	leaf(&s.dd, 7100, &inner, 100);
	wake(&s.cat, 15000, 8000);
	leave(&s.cat, 15100);
	leave(&s.cat, 16000);
	end_call(&s.dd, 27000, EVENT_UNFINISHED);
	enter(&s.cat, 30000, &outer);
	end_call(&s.cat, 90000, EVENT_MISSED);
	assert_text(
		s,
		"\n# cat, pid 10, tid 11, CPU 0, at 0.000006: took 10.0 us, 8.00 us off the CPU\n"
		" 0)               |  outer(n=1) {\n"
		" 0)   9.000 us    |    inner();\n"
		" 0)               |      /* blocked for 8.00 us */\n"
		" 0)   10.000 us   |  }\n"
		"\n# dd, pid 20, tid 20, CPU 0, at 0.000007: unfinished after 20.0 us, 0 ns "
		"off the CPU\n"
		" 0)               |  outer() {\n"
		" 0)   0.100 us    |    inner();\n" DIGEST
		"#        1    20.0 us  running in outer\n"
		"#        1    10.0 us  blocked in inner < outer\n");
}

static void wait_for(struct player *player, uint64_t ns, uint64_t away_ns, struct wait wait)
{
	play(player,
	     (struct event){
		     EVENT_OFF_CPU, .time_ns = ns,
		     .call = { .depth = player->depth, .duration_ns = away_ns, .wait = wait } });
}

TEST(waits_say_how_they_ended_and_the_digest_counts_them)
{
	static const struct function schedule = { .name = "schedule" };
	const struct wait woken = { 500, "dd\033", 20, WAIT_WOKEN_BY_TASK };
	const char *text;
	STAGE s;

	stage_open_slower(&s, (struct slower_config){ .floor_ns = 100 });
	for (uint64_t start = 0; start < 30000; start += 10000) {
		enter(&s.cat, start, &outer);
		enter(&s.cat, start, &inner);
		enter(&s.cat, start, &schedule);
		wait_for(&s.cat, start + 8000, 8000, woken);
		for (int depth = 0; depth < 3; depth++)
			leave(&s.cat, start + 9000);
	}
	enter(&s.dd, 40000, &outer);
	wait_for(&s.dd, 40500, 99, (struct wait){ .end = WAIT_WOKEN_BY_SOFTIRQ });
	wait_for(&s.dd, 41000, 200, (struct wait){ .end = WAIT_WOKEN_BY_INTERRUPT });
	wait_for(&s.dd, 47000, 5000, (struct wait){ 5000, "cat", 11, WAIT_PREEMPTED });
	leave(&s.dd, 48000);
	text = captured_last(&s.capture, s.slower);
	assert_int_equal(
		occurrences(text, "|      schedule();\n 0)               |        /* blocked "
				  "for 7.50 us, woken by dd? (20), then runnable for 500 ns */\n"),
		3);
	assert_string_equal(
		strstr(text, " 0)   8.000 us"),
		" 0)   8.000 us    |  outer();\n"
		" 0)               |    /* blocked for 200 ns, woken by an interrupt */\n"
		" 0)               |    /* runnable for 5.00 us, behind cat (11) */\n" DIGEST
		"#        3    27.0 us  blocked in inner < outer, woken by dd?\n"
		"#        1    8.00 us  runnable, waiting for a CPU\n");
}

TEST(a_loop_is_folded_and_keeps_its_time)
{
	uint64_t now = 0;
	STAGE s;

	stage_open_slower(&s, (struct slower_config){});
	enter(&s.cat, now, &outer);
	for (int i = 0; i < 5; i++) {
		enter(&s.cat, now, &inner);
		for (int j = 0; j <= i; j++, now += 10)
			leaf(&s.cat, now, &getattr, 10);
		leave(&s.cat, now);
		leaf(&s.cat, now, &getattr, i == 3 ? 900 : 10);
		now += i == 3 ? 900 : 10;
	}
	for (int i = 0; i < 2; i++) {
		enter(&s.cat, now, &inner);
		leave_with(&s.cat, ++now, i);
	}
	leave(&s.cat, now);
	assert_text(s,
		    "\n# cat, pid 10, tid 11, CPU 0, at 0.000000: took 1.09 us, 0 ns off the CPU\n"
		    " 0)               |  outer() {\n"
		    " 0)               |    inner() { /* 5 times */\n"
		    " 0)   0.150 us    |      getattr [overlay](); /* 15 times */\n"
		    " 0)   0.150 us    |    }\n"
		    " 0)   0.940 us    |    getattr [overlay](); /* 5 times, once 900 ns */\n"
		    " 0)   0.001 us    |    inner(); /* = 0x0 */\n"
		    " 0)   0.001 us    |    inner(); /* = 0x1 */\n"
		    " 0)   1.092 us    |  }\n" DIGEST
		    "#        1    1.09 us  running in getattr < outer\n");
}

static void leave_timed(struct player *player, uint64_t ns, uint64_t duration_ns,
			uint64_t tracing_ns)
{
	struct call_event call = player->open[--player->depth];

	call.duration_ns = duration_ns;
	call.tracing_ns = tracing_ns;
	play(player, (struct event){ EVENT_RETURN, .time_ns = ns, .call = call });
}

TEST(a_call_is_slow_by_its_time_without_tracing)
{
	STAGE s;

	stage_open_slower(&s, (struct slower_config){ .threshold_ns = 5000 });
	enter(&s.cat, 0, &outer);
	leave_timed(&s.cat, 9000, 9000, 4000);
	enter(&s.cat, 9500, &outer);
	leave_timed(&s.cat, 9900, 8000, 0);
	enter(&s.cat, 10000, &outer);
	wake(&s.cat, 18000, 6000);
	leave_timed(&s.cat, 19000, 9000, 4000);
	assert_text(s, "\n# cat, pid 10, tid 11, CPU 0, at 0.000010: took 9.00 us, 6.00 us off the "
		       "CPU; about 6.00 us without tracing\n"
		       " 0)   9.000 us    |  outer();\n"
		       " 0)               |    /* blocked for 6.00 us */\n" DIGEST
		       "#        1    9.00 us  blocked in outer\n");
}

/* A stall, or an interrupt, came after the kernel had timed each call of inner. */
TEST(a_short_call_is_left_out_though_its_records_are_far_apart)
{
	STAGE s;

	stage_open_slower(&s, (struct slower_config){ .floor_ns = 1000 });
	enter(&s.cat, 0, &outer);
	enter(&s.cat, 10, &inner);
	leave_timed(&s.cat, 3000, 7, 0);
	enter(&s.cat, 4000, &inner);
	leaf(&s.cat, 4100, &getattr, 2000);
	leave_timed(&s.cat, 7000, 7, 0);
	leave(&s.cat, 8000);
	assert_text(s,
		    "\n# cat, pid 10, tid 11, CPU 0, at 0.000000: took 8.00 us, 0 ns off the CPU\n"
		    "# left out: 2 calls, each under 1.00 us\n"
		    " 0)               |  outer() {\n"
		    " 0)   2.000 us    |    getattr [overlay]();\n"
		    " 0)   8.000 us    |  }\n" DIGEST "#        1    8.00 us  running in outer\n");
}

TEST(a_tree_past_the_cap_keeps_what_took_the_time)
{
	const uint64_t calls = 4 * SLOWER_TREE_CALLS;
	uint64_t now = 0;
	STAGE s;

	stage_open_slower(&s, (struct slower_config){});
	enter(&s.cat, now, &outer);
	for (uint64_t i = 0; i < calls; i++, now += 1000)
		leaf(&s.cat, now, &inner, 400);
	leaf(&s.cat, now, &getattr, NS_PER_SEC);
	leave(&s.cat, now + NS_PER_SEC);
	assert_text(s,
		    "\n# cat, pid 10, tid 11, CPU 0, at 0.000000: took 1.20 s, 0 ns off the CPU\n"
		    "# left out: 200000 calls, each under 500 ns\n"
		    " 0)               |  outer() {\n"
		    " 0) @ 1000000 us  |    getattr [overlay]();\n"
		    " 0) $ 1200000 us  |  }\n" DIGEST
		    "#        1     1.20 s  running in getattr < outer\n");
}

TEST(a_tree_at_the_cap_is_complete)
{
	STAGE s;

	stage_open_slower(&s, (struct slower_config){});
	enter(&s.cat, 0, &outer);
	for (uint64_t i = 1; i < SLOWER_TREE_CALLS; i++)
		leaf(&s.cat, i * 10, &inner, 5);
	leave(&s.cat, NS_PER_SEC);
	assert_non_null(strstr(captured_last(&s.capture, s.slower),
			       "249.995 us  |    inner(); /* 49999 times */\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_keep_seven_digits_and_get_their_marks),
		cmocka_unit_test(cpus_interleave_and_a_migrated_call_is_named),
		cmocka_unit_test(a_sleeping_call_shows_after_two_flushes),
		cmocka_unit_test(a_quiet_cpu_does_not_hold_up_a_busy_one),
		cmocka_unit_test(values_arguments_and_callers),
		cmocka_unit_test(hexadecimal_values_and_loss),
		cmocka_unit_test(a_lost_entry_is_not_made_up),
		cmocka_unit_test(a_threshold_leaves_closing_lines),
		cmocka_unit_test(function_lines_round_their_time_and_disarm_names),
		cmocka_unit_test(each_mix_of_requests_to_reschedule_has_the_kernels_letter),
		cmocka_unit_test(slow_trees_come_whole_and_fast_ones_not_at_all),
		cmocka_unit_test(waits_say_how_they_ended_and_the_digest_counts_them),
		cmocka_unit_test(a_loop_is_folded_and_keeps_its_time),
		cmocka_unit_test(a_call_is_slow_by_its_time_without_tracing),
		cmocka_unit_test(a_short_call_is_left_out_though_its_records_are_far_apart),
		cmocka_unit_test(a_tree_past_the_cap_keeps_what_took_the_time),
		cmocka_unit_test(a_tree_at_the_cap_is_complete),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
