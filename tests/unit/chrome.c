/* The Trace Event timeline. */
#include "tests/unit/player.h"

#include "util/model/result_json.h"
#include "util/render/stream/sinks.h"

static const struct function outer = { .name = "outer" },
			     inner = { .name = "inner", .module = "fs" };

static void assert_timeline(struct capture *capture, struct sink *sink, const char *expected)
{
	const char *text = captured_last(capture, sink);
	guarded(json_decref) json_t *parsed = json_loads(text, 0, NULL);

	assert_non_null(parsed);
	assert_string_equal(text, expected);
	sink_destroy(sink);
}

static struct sink *open_timeline(struct capture *capture, uint64_t threshold_ns)
{
	struct sink *sink;

	assert_int_equal(chrome_create(capture_open(capture), threshold_ns, &sink), 0);
	assert_int_equal(sink->ops->begin(sink), 0);
	return sink;
}

#define HEAD "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"

TEST(an_empty_timeline_is_json)
{
	scoped(capture_close) struct capture capture;

	assert_timeline(&capture, open_timeline(&capture, 0), HEAD "]}\n");
}

TEST(calls_become_slices_of_a_named_track)
{
	scoped(capture_close) struct capture capture;
	struct player task = { open_timeline(&capture, 10), { 7, 8, "<b>\"\xff" } };

	enter(&task, 1000, &outer);
	leaf(&task, 1100, &inner, 9);
	enter_call(&task, 1200, (struct call_event){ &inner, &outer, .arguments = "s=\"a\"" });
	leave_with(&task, 3205, 255);
	enter(&task, 4000, &inner);
	play(&task, (struct event){ EVENT_LOSS, .time_ns = 5000, .lost = 3 });
	end_call(&task, 5000, EVENT_MISSED);
	end_call(&task, 6000, EVENT_UNFINISHED);
	end_task(&task);
	assert_timeline(
		&capture, task.sink,
		HEAD
		"{\"ph\":\"X\",\"name\":\"inner\",\"pid\":7,\"tid\":8,\"ts\":1.200,\"dur\":2.005,"
		"\"args\":{\"cpu\":0,\"module\":\"fs\",\"arguments\":\"s=\\\"a\\\"\","
		"\"caller\":\"outer\",\"retval\":\"0xff\"}},\n"
		"{\"ph\":\"i\",\"name\":\"lost events\",\"pid\":0,\"tid\":0,\"s\":\"g\","
		"\"ts\":5.000,\"args\":{\"cpu\":0,\"count\":3}},\n"
		"{\"ph\":\"X\",\"name\":\"outer\",\"pid\":7,\"tid\":8,\"ts\":1.000,\"dur\":5.000,"
		"\"args\":{\"cpu\":0,\"unfinished\":true}},\n"
		"{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":7,\"tid\":8,"
		"\"args\":{\"name\":\"<b>\\\"?\"}}\n]}\n");
}

TEST(each_idle_task_has_its_own_track)
{
	scoped(capture_close) struct capture capture;
	struct player idle = { open_timeline(&capture, 0), .cpu = 3 };

	play(&idle, (struct event){ EVENT_HIT, .time_ns = 1, .call = { &outer } });
	end_task(&idle);
	assert_timeline(&capture, idle.sink,
			HEAD
			"{\"ph\":\"i\",\"name\":\"outer\",\"pid\":10000000,\"tid\":10000003,"
			"\"s\":\"t\",\"ts\":0.001,\"args\":{\"cpu\":3}},\n"
			"{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":10000000,\"tid\":10000003,"
			"\"args\":{\"name\":\"swapper/3\"}},\n"
			"{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":10000000,\"tid\":10000003,"
			"\"args\":{\"name\":\"swapper\"}}\n]}\n");
}

TEST(a_wait_is_a_blocked_slice_and_a_runnable_one)
{
	scoped(capture_close) struct capture capture;
	struct player task = { open_timeline(&capture, 0), { 7, 8, "cat" } };
	struct call_event call = { .start_ns = 1000,
				   .duration_ns = 900,
				   .wait = { 200, "dd", 20, WAIT_WOKEN_BY_TASK } };

	play(&task, (struct event){ EVENT_OFF_CPU, .call = call });
	call.wait = (struct wait){ 900, "gzip", 21, WAIT_PREEMPTED };
	play(&task, (struct event){ EVENT_OFF_CPU, .call = call });
	assert_timeline(
		&capture, task.sink,
		HEAD
		"{\"ph\":\"X\",\"name\":\"(blocked)\",\"pid\":7,\"tid\":8,\"ts\":1.000,\"dur\":0.700,"
		"\"args\":{\"cpu\":0,\"by\":\"dd\",\"by_tid\":20}},\n"
		"{\"ph\":\"X\",\"name\":\"(runnable)\",\"pid\":7,\"tid\":8,\"ts\":1.700,\"dur\":0.200,"
		"\"args\":{\"cpu\":0}},\n"
		"{\"ph\":\"X\",\"name\":\"(runnable)\",\"pid\":7,\"tid\":8,\"ts\":1.000,\"dur\":0.900,"
		"\"args\":{\"cpu\":0,\"by\":\"gzip\",\"by_tid\":21}}\n]}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_timeline_is_json),
		cmocka_unit_test(a_wait_is_a_blocked_slice_and_a_runnable_one),
		cmocka_unit_test(calls_become_slices_of_a_named_track),
		cmocka_unit_test(each_idle_task_has_its_own_track),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
