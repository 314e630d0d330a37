#include "tests/unit/unit.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "util/base/cpuset.h"
#include "util/base/macros.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/format.h"
#include "util/model/result_json.h"

#define REFUSED UINT64_MAX

struct example {
	const char *text;
	uint64_t value;
};

static void check(int (*parse)(const char *, uint64_t, uint64_t *), const struct example *examples)
{
	for (; examples->text; examples++) {
		uint64_t value = REFUSED;
		int err = parse(examples->text, 0, &value);

		if (value != examples->value || !err != (value != REFUSED))
			fail_msg("'%s' gave %" PRIu64 " and status %d", examples->text, value, err);
	}
}

static int parse_byte(const char *text, uint64_t min, uint64_t *value)
{
	return parse_number(text, min, 255, value);
}

TEST(numbers)
{
	check(parse_byte, (const struct example[]){ { "0", 0 },
						    { " 255\r\n", 255 },
						    { "010", 10 },
						    { "256", REFUSED },
						    { "", REFUSED },
						    { "-1", REFUSED },
						    { "1 2", REFUSED },
						    { "0x1", REFUSED },
						    { "18446744073709551617", REFUSED },
						    {} });
}

TEST(durations)
{
	check(parse_duration, (const struct example[]){ { "500ms", 500000000 },
							{ " 0.3 S ", 300000000 },
							{ ".5us", 500 },
							{ "2\u00b5s", 2000 },
							{ "1.5m", 90000000000 },
							{ "1h", 3600000000000 },
							{ "10", REFUSED },
							{ "ms", REFUSED },
							{ "soon", REFUSED },
							{ "-1s", REFUSED },
							{ "1,5s", REFUSED },
							{ "1s2", REFUSED },
							{ "1e3s", REFUSED },
							{ "9999999999s", REFUSED },
							{} });
}

TEST(sizes)
{
	check(parse_size, (const struct example[]){ { "8M", 8 << 20 },
						    { "512 kb", 512 << 10 },
						    { "1.5GiB", 3 << 29 },
						    { "8Q", REFUSED },
						    { "M", REFUSED },
						    { "17179869184G", REFUSED },
						    {} });
}

TEST(what_is_formatted_parses_back)
{
	uint64_t seed = 1, parsed;

	for (int i = 0; i < 5000; i++) {
		uint64_t value = random_next(&seed) >> (24 + i % 40), size = value << i % 23;

		assert_int_equal(parse_size(format_size(size).text, 0, &parsed), 0);
		assert_int_equal(parsed, size);
		assert_int_equal(parse_duration(format_duration(value).text, 0, &parsed), 0);
		assert_in_range(parsed, value - value / 199, value + value / 199);
	}
	assert_string_equal(format_duration(999500).text, "1.00 ms");
}

TEST(cpu_lists)
{
	static const char *const bad[] = { "", "0-", "-1", "3-1", "0,,1", "1-2-3", "a", "8192" };
	uint64_t seed = 2;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_not_equal(cpuset_parse(bad[i], &(struct cpuset){}), 0);
	for (int round = 0; round < 200; round++) {
		struct cpuset set = {}, parsed = {};
		unsigned int count = 0, cpu = random_next(&seed) % CPUSET_MAX, last = 0;
		autofree char *list = NULL;

		for (; cpu < CPUSET_MAX; cpu += 1 + random_next(&seed) % (round + 1), count++)
			cpuset_add(&set, last = cpu);
		assert_int_equal(cpuset_count(&set), count);
		assert_int_equal(cpuset_last(&set), last);
		list = cpuset_format(&set);
		assert_int_equal(cpuset_parse(list, &parsed), 0);
		assert_memory_equal(&set, &parsed, sizeof(set));
	}
}

/* jansson has a validator of its own, and every JSON result depends on the two agreeing. */
TEST(any_bytes_become_utf8_and_valid_ones_stay)
{
	static const char bytes[] = "a\033\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xef\xf0\xf4\xf8";
	uint64_t seed = 3;

	for (int i = 0; i < 50000; i++) {
		char text[6] = "", clean[6];
		json_t *before, *after;

		for (int at = 0; at <= i % 5; at++)
			text[at] = bytes[random_next(&seed) % (sizeof(bytes) - 1)];
		memcpy(clean, text, sizeof(text));
		before = json_string(text);
		after = json_string(text_make_utf8(clean));
		assert_non_null(after);
		assert_int_equal(strcmp(text, clean) == 0, before != NULL);
		json_decref(before);
		json_decref(after);
	}
	assert_string_equal(text_make_printable((char[]){ "\033\t\x7f\xc2\x9b\u00e9" }),
			    "?????\u00e9");
}

static void *scrub_an_accent(void *unused)
{
	text_make_printable((char[]){ "\u00e9" });
	return unused;
}

TEST(threads_that_scrub_text_leak_nothing)
{
	size_t in_use[4];

	for (size_t i = 0; i < ARRAY_SIZE(in_use); i++) {
		pthread_t thread;

		assert_int_equal(pthread_create(&thread, NULL, scrub_an_accent, NULL), 0);
		assert_int_equal(pthread_join(thread, NULL), 0);
		in_use[i] = mallinfo2().uordblks;
	}
	assert_int_equal(in_use[3], in_use[1]);
}

TEST(edit_distances)
{
	assert_int_equal(text_distance("vfs_raed", "VFS_read", 2), 1);
	assert_int_equal(text_distance("kitten", "sitting", 5), 3);
	assert_int_equal(text_distance("kitten", "sitting", 1), 2);
	assert_int_equal(text_distance("", "ab", 2), 2);
}

TEST(formats_by_name_or_extension)
{
	unsigned int allowed = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON);
	enum format format;

	assert_true(!format_choose(NULL, "a.b/X.JSON", allowed, &format) && format == FORMAT_JSON);
	assert_true(!format_choose(NULL, "a.json/x", allowed, &format) && format == FORMAT_TEXT);
	assert_true(!format_choose("text", "x.html", allowed, &format) && format == FORMAT_TEXT);
	assert_int_not_equal(format_choose(NULL, "x.html", allowed, &format), 0);
	assert_int_not_equal(format_choose("yaml", NULL, allowed, &format), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers),
		cmocka_unit_test(durations),
		cmocka_unit_test(sizes),
		cmocka_unit_test(what_is_formatted_parses_back),
		cmocka_unit_test(cpu_lists),
		cmocka_unit_test(any_bytes_become_utf8_and_valid_ones_stay),
		cmocka_unit_test(threads_that_scrub_text_leak_nothing),
		cmocka_unit_test(edit_distances),
		cmocka_unit_test(formats_by_name_or_extension),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
