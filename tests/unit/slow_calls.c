/* Slow calls: their times, their merging and their text. */
#include "util/base/clock.h"
#include "util/model/json.h"
#include "util/model/slow_call.h"
#include "util/render/text/parts.h"
#include "util/symbols/symtab.h"

#include "tests/unit/unit.h"

#include <string.h>

static struct slow_call *add(slow_call_list *calls, uint32_t tid, uint64_t ns, const char *caller)
{
	struct slow_call *call = vec_add(calls);

	assert_non_null(call);
	*call = (struct slow_call){ .duration_ns = ns, .time_ns = 5, .tid = tid, .comm = "a\033b" };
	assert_int_equal(frames_add(&call->stack, "ksys_read"), 0);
	assert_int_equal(frames_add(&call->user_stack, caller), 0);
	return call;
}

TEST(wall_time_is_local_and_has_its_offset)
{
	struct slow_call call = {};
	struct tm parsed = {};
	time_t before = time(NULL);

	setenv("TZ", "XXX+3:30", 1);
	tzset();
	slow_call_set_time(&call, clock_now_ns() - NS_PER_SEC);
	assert_non_null(strptime(call.wall_time, "%FT%T.", &parsed));
	assert_string_equal(call.wall_time + strlen("2000-01-01T00:00:00.000000"), "-03:30");
	assert_in_range(timegm(&parsed) + 12600, before - 1, time(NULL));
}

TEST(a_stuck_call_gives_way_to_its_later_self)
{
	scoped(slow_call_list_clear) slow_call_list all = {}, later = {};

	add(&all, 1, 30, "stuck")->unfinished = true;
	add(&all, 2, 20, "other")->unfinished = true;
	add(&later, 1, 90, "ended");
	assert_int_equal(slow_call_list_merge(&all, &later), 0);
	assert_int_equal(all.count, 2);
	assert_string_equal(all.items[0].user_stack.items[0], "ended");
	assert_false(all.items[0].unfinished);
	assert_true(all.items[1].unfinished);
}

TEST(json_keeps_all_of_a_call)
{
	scoped(slow_call_list_clear) slow_call_list calls = {};
	scoped(slow_call_clear) struct slow_call back = {};
	struct slow_call *call = add(&calls, 1, 30, "main");
	guarded(json_decref) json_t *first = NULL, *second = NULL;

	call->unfinished = call->began_earlier = true;
	call->name = strdup("vfs_read");
	slow_call_set_time(call, 5);
	first = slow_call_to_json(call);
	assert_int_equal(slow_call_from_json(first, &back), 0);
	second = slow_call_to_json(&back);
	assert_int_equal(json_object_size(first), 12);
	assert_true(json_equal(first, second));
}

TEST(equal_stacks_are_written_once)
{
	scoped(slow_call_list_clear) slow_call_list calls = {};
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	add(&calls, 1, 30, "one");
	add(&calls, 2, 20, "two")->unfinished = true;
	add(&calls, 3, 10, "one");
	assert_int_equal(slow_calls_write(out, "calls", &calls), 0);
	fclose(out);
	assert_string_equal(
		strstr(text, "TASK\n"),
		"TASK\n"
		"       30 ns          0.000000    0        0        1  a?b\n"
		"       10 ns          0.000000    0        0        3  a?b\n"
		"              2 calls with this stack:\n"
		"                ksys_read\n"
		"                --\n"
		"                one\n"
		"       20 ns          0.000000    0        0        2  a?b  (still running)\n"
		"                ksys_read\n"
		"                --\n"
		"                two\n");
}

TEST(frames_are_named_as_callers_know_them)
{
	static const char *const names[][2] = {
		{ "pthread_mutex_lock@@GLIBC_2.2.5", "pthread_mutex_lock" },
		{ "__GI___libc_read", "__libc_read" },
		{ "malloc@plt", "malloc@plt" },
		{ "_ZN6Server6handleEi", "Server::handle" },
	};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		autofree char *name = frame_name(names[i][0]);

		assert_string_equal(name, names[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wall_time_is_local_and_has_its_offset),
		cmocka_unit_test(a_stuck_call_gives_way_to_its_later_self),
		cmocka_unit_test(json_keeps_all_of_a_call),
		cmocka_unit_test(equal_stacks_are_written_once),
		cmocka_unit_test(frames_are_named_as_callers_know_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
