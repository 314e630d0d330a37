#include "tests/unit/unit.h"

#include <string.h>

#include "util/base/error.h"
#include "util/perf/intel_pt/intel_pt.h"

static struct itrace_options parsed(const char *text)
{
	struct itrace_options options;
	int err = itrace_parse(text, &options);

	if (err == -ENOTSUP)
		skip();
	if (err)
		fail_msg("%s: %s", text, error_message());
	return options;
}

TEST(without_an_event_every_instruction_is_sampled)
{
	struct itrace_options options = parsed(NULL);

	assert_true(options.cycles && options.instructions && options.chain_depth);
	assert_int_equal(options.interval, 0);
	assert_int_equal(parsed("").interval, 0);
	options = parsed("eg");
	assert_true(options.cycles && options.instructions && options.show_errors);
	assert_int_equal(options.interval, 0);
}

TEST(a_named_event_defaults_to_100_us)
{
	static const char *const texts[] = { "iy", "eyi", "iyAg" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct itrace_options options = parsed(texts[i]);

		assert_true(options.cycles && options.instructions);
		assert_int_equal(options.unit, ITRACE_NS);
		assert_int_equal(options.interval, 100000);
	}
}

TEST(intervals_take_every_unit)
{
	static const struct {
		const char *text;
		int unit;
		uint64_t interval;
	} cases[] = {
		{ "y0ns", ITRACE_NS, 0 },
		{ "y10us", ITRACE_NS, 10000 },
		{ " y 2 MS\r\n", ITRACE_NS, 2000000 },
		{ "y500", ITRACE_NS, 500 },
		{ "y300t", ITRACE_TICKS, 300 },
		{ "y100i", ITRACE_INSTRUCTIONS, 100 },
		{ "y5us,y7i", ITRACE_INSTRUCTIONS, 7 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct itrace_options options = parsed(cases[i].text);

		assert_true(options.cycles && !options.instructions);
		assert_int_equal(options.unit, cases[i].unit);
		assert_int_equal(options.interval, cases[i].interval);
	}
}

TEST(letters_combine)
{
	struct itrace_options options = parsed("i1iyAeg8");

	assert_true(options.cycles && options.instructions);
	assert_true(options.approximate && options.show_errors);
	assert_int_equal(options.interval, 1);
	assert_int_equal(options.chain_depth, 8);

	options = parsed("ig");
	assert_false(options.cycles || options.approximate || options.show_errors);
	assert_int_equal(options.chain_depth, 127);
	assert_int_equal(parsed("i").chain_depth, 0);
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{ "b", "'b' is not supported" }, { "y-1i", "'-' is not supported" },
		{ "y10s", "needs a unit" },	 { "y1.5us", "needs a unit" },
		{ "y1000001ms", "too long" },	 { "y99999999999999999999999i", "too long" },
		{ "g0", "from 1 to 1024" },	 { "g1025", "from 1 to 1024" },
	};
	struct itrace_options options;

	parsed("");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(itrace_parse(cases[i][0], &options) < 0);
		if (!strstr(error_message(), cases[i][1]))
			fail_msg("%s: %s", cases[i][0], error_message());
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_an_event_every_instruction_is_sampled),
		cmocka_unit_test(a_named_event_defaults_to_100_us),
		cmocka_unit_test(intervals_take_every_unit),
		cmocka_unit_test(letters_combine),
		cmocka_unit_test(mistakes_are_explained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
