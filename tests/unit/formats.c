#include "tests/unit/unit.h"

#include <string.h>

#include "tests/unit/capture.h"
#include "util/model/result_json.h"
#include "util/model/series.h"
#include "util/render/common/labels.h"
#include "util/render/common/writers.h"
#include "util/render/text/parts.h"

#define STORED "tests/output/version-1.json"

static void assert_holds(struct capture *out, const char *part)
{
	if (!strstr(capture_text(out), part))
		fail_msg("no '%s' in:\n%s", part, out->text);
}

/* All that the stored value has is in the other, which may have more keys. */
static bool is_kept(json_t *stored, json_t *written)
{
	const char *key;
	json_t *part;
	size_t i;

	json_object_foreach(stored, key, part)
	{
		if (!is_kept(part, json_object_get(written, key)))
			return false;
	}
	json_array_foreach(stored, i, part)
	{
		if (!is_kept(part, json_array_get(written, i)))
			return false;
	}
	return json_is_object(stored) || json_is_array(stored) || json_equal(stored, written);
}

TEST(a_stored_version_1_result_opens_whole)
{
	guarded(json_decref) json_t *stored = json_load_file(STORED, 0, NULL), *written = NULL;
	scoped(result_clear) struct result result = {};
	scoped(capture_clear) struct capture out = {};

	assert_non_null(stored);
	assert_int_equal(json_read_file(STORED, &result), 0);
	assert_int_equal(result.runs.count, 2);
	assert_int_equal(json_write_result(capture_open(&out), &result), 0);
	written = json_loads(capture_text(&out), 0, NULL);
	assert_true(is_kept(stored, written));
}

TEST(names_of_any_bytes_are_valid_in_json_and_stay_apart_in_prometheus)
{
	static const char *const names[] = { "a\xff", "a\xfe", "a\\xff" };
	scoped(capture_clear) struct capture json = {}, metrics = {};
	scoped(result_clear) struct result result = {};

	for (size_t i = 0; i < 3; i++)
		group_add(&result_add_series(&result, "f")->group, "comm", 0, names[i]);
	assert_int_equal(json_write_result(capture_open(&json), &result), 0);
	assert_holds(&json, "{\"comm\":\"a?\"}");
	assert_int_equal(prometheus_write(capture_open(&metrics), &(struct document){ &result }),
			 0);
	assert_holds(&metrics, "comm=\"a\\\\xff\"");
	assert_holds(&metrics, "comm=\"a\\\\xfe\"");
	assert_holds(&metrics, "comm=\"a\\\\x5cxff\"");
}

TEST(a_group_of_several_keys_is_merged_written_and_read_back)
{
	static const uint64_t cpus[] = { 3, 4, 3 };
	scoped(result_clear) struct result parts = { RESULT_LATENCY }, merged = {}, read = {};
	scoped(capture_clear) struct capture json = {}, metrics = {};
	guarded(json_decref) json_t *written = NULL;
	autofree char *label = NULL;

	for (size_t i = 0; i < 3; i++) {
		struct series *series = result_add_series(&parts, "f");

		group_add(&series->group, "comm", 0, "dd");
		group_add(&series->group, "cpu", cpus[i], NULL);
		series_add_call(series, NULL, 100);
	}
	assert_int_equal(result_merge(&merged, &parts), 0);
	assert_int_equal(merged.series.count, 2);
	group_make_overflow(&merged.series.items[1].group);

	assert_int_equal(prometheus_write(capture_open(&metrics), &(struct document){ &merged }),
			 0);
	assert_holds(&metrics, "_count{function=\"f\",comm=\"dd\",cpu=\"3\"} 2\n");
	assert_int_equal(json_write_result(capture_open(&json), &merged), 0);
	assert_holds(&json, "\"group\":{\"comm\":\"dd\",\"cpu\":3},\"count\":2,");
	assert_holds(&json, "{\"comm\":\"(overflow)\",\"cpu\":\"(overflow)\",\"overflow\":true}");

	written = json_loads(capture_text(&json), 0, NULL);
	assert_int_equal(json_parse_result(written, &read), 0);
	label = label_series(&read.series.items[0]);
	assert_string_equal(label, "f [comm dd, cpu 3]");
	assert_int_equal(group_compare(&read.series.items[1].group, &merged.series.items[1].group),
			 0);
}

TEST(linear_rows_have_exact_edges)
{
	static const uint64_t calls[] = { 4999, 5000, 14999, 15000, 19999, 20000, 90000 };
	scoped(result_clear) struct result result = { .linear = { 5000, 20000, 10000, 4 } };
	scoped(capture_clear) struct capture text = {}, json = {};
	struct series *series = result_add_series(&result, "f");

	for (size_t i = 0; i < 7; i++)
		series_add_call(series, &result.linear, calls[i]);
	rows_write(capture_open(&text), series, &result.linear, &(struct text_style){});
	assert_holds(&text, "\n     0 - 5    us |          1 | ###### ");
	assert_holds(&text, "\n     5 - 15   us |          2 |");
	assert_holds(&text, "\n    15 - 20   us |          2 |");
	assert_holds(&text, "\n    20 - ...  us |          2 |");
	assert_int_equal(text.size, 5 * 81);
	assert_int_equal(json_write_result(capture_open(&json), &result), 0);
	assert_holds(&json, "\"linear_rows\":[1,2,2,2]");
}

TEST(long_numbers_keep_to_80_columns)
{
	const struct linear_scale linear = { 0, 123456, 123456, 3 };
	uint64_t rows[] = { 0, UINT64_C(1) << 62, 1 };
	struct series series = { .count = rows[1] + 1, .linear_rows = rows };
	scoped(capture_clear) struct capture text = {};

	rows_write(capture_open(&text), &series, &linear, &(struct text_style){});
	assert_holds(&text, "       0 - 123456 ns | 4611686018427387904 | ####");
	assert_int_equal(text.size, 3 * 81);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stored_version_1_result_opens_whole),
		cmocka_unit_test(names_of_any_bytes_are_valid_in_json_and_stay_apart_in_prometheus),
		cmocka_unit_test(a_group_of_several_keys_is_merged_written_and_read_back),
		cmocka_unit_test(linear_rows_have_exact_edges),
		cmocka_unit_test(long_numbers_keep_to_80_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
