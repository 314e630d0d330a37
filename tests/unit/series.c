#include "tests/unit/unit.h"

#include <string.h>

#include "util/base/macros.h"
#include "util/base/scope.h"
#include "util/model/series.h"
#include "util/stats/heatmap.h"
#include "util/stats/stats.h"

#define CALLS 2000

static uint64_t random_duration(uint64_t *seed, unsigned int bits)
{
	uint64_t value = random_next(seed) >> (64 - bits);

	return value >> random_next(seed) % bits;
}

TEST(buckets_tile_every_duration)
{
	for (uint64_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		uint64_t low = bucket_low(bucket), high = bucket_low(bucket + 1);

		assert_in_range(high - low, 1, low < 128 ? 1 : low / 64);
		assert_int_equal(bucket_of(low), bucket);
		assert_int_equal(bucket_of(high - 1), bucket);
	}
	assert_int_equal(bucket_low(0), 0);
	assert_int_equal(bucket_of(INT64_MAX), BUCKET_COUNT - 1);
}

TEST(the_edges_of_text_rows_are_bucket_edges)
{
	for (int k = 0; k < 50; k++) {
		assert_int_equal(bucket_low(bucket_of(1ULL << k)), 1ULL << k);
		assert_int_equal(bucket_low(bucket_of(1000ULL << k)), 1000ULL << k);
	}
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(percentiles_are_within_one_percent)
{
	uint64_t seed = 1, calls[CALLS];

	for (int round = 0; round < 100; round++) {
		scoped(series_clear) struct series series = {};
		size_t count = 1 + random_next(&seed) % (round % 2 ? CALLS : 5);

		for (size_t i = 0; i < count; i++) {
			calls[i] = random_duration(&seed, 45);
			assert_int_equal(series_add_call(&series, NULL, calls[i]), 0);
		}
		qsort(calls, count, sizeof(*calls), ascending);
		assert_int_equal(series.min_ns, calls[0]);
		assert_int_equal(series.max_ns, calls[count - 1]);
		for (unsigned int per_mille = 9; per_mille < 1000; per_mille += 10) {
			uint64_t exact = calls[(count * per_mille + 999) / 1000 - 1];

			assert_in_range(series_percentile(&series, per_mille), exact - exact / 100,
					exact + exact / 100);
		}
	}
}

static struct series *add_group(struct result *result, uint64_t pid)
{
	struct series *series = result_add_series(result, "f");

	group_add(&series->group, "pid", pid, NULL);
	return series;
}

TEST(merged_parts_equal_the_whole)
{
	const struct linear_scale linear = { 10, 1000, 100, 12 };
	scoped(result_clear) struct result whole = {}, merged = {};
	uint64_t seed = 2;

	for (int pid = 0; pid < 3; pid++)
		add_group(&whole, pid);
	for (int round = 0; round < 50; round++) {
		scoped(result_clear) struct result part = { RESULT_LATENCY, .linear = linear };
		struct series *series = add_group(&part, round % 3);

		for (uint64_t n = random_next(&seed) % 4; n; n--) {
			uint64_t ns = 1 + random_duration(&seed, 20);

			series_add_call(series, &linear, ns);
			series_add_call(&whole.series.items[round % 3], &linear, ns);
		}
		assert_int_equal(result_merge(&merged, &part), 0);
	}
	assert_int_equal(merged.series.count, 3);
	for (int pid = 0; pid < 3; pid++) {
		const struct series *a = &whole.series.items[pid], *b = &merged.series.items[pid];

		assert_int_equal(a->count, b->count);
		assert_int_equal(a->total_ns, b->total_ns);
		assert_int_equal(a->min_ns, b->min_ns);
		assert_int_equal(a->max_ns, b->max_ns);
		assert_memory_equal(a->linear_rows, b->linear_rows, 12 * sizeof(uint64_t));
		for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++)
			assert_int_equal(histogram_get(&a->buckets, bucket),
					 histogram_get(&b->buckets, bucket));
	}
}

TEST(totals_put_late_groups_in_one_overflow_series)
{
	scoped(result_clear) struct result totals = {};
	const struct series *last;

	for (int round = 0; round < 4; round++) {
		scoped(result_clear) struct result part = { RESULT_LATENCY, "fentry" };

		for (int pid = 0; pid < TOTALS_SERIES_MAX / 2; pid++)
			series_add_call(add_group(&part, round * TOTALS_SERIES_MAX + pid), NULL, 5);
		series_add_call(add_group(&part, 0), NULL, 5);
		assert_int_equal(totals_add(&totals, &part), 0);
	}
	assert_int_equal(totals.series.count, TOTALS_SERIES_MAX + 1);
	last = &totals.series.items[TOTALS_SERIES_MAX];
	assert_true(last->group.overflow);
	assert_int_equal(last->count, TOTALS_SERIES_MAX);
	assert_int_equal(totals.series.items[0].count, 5);
	assert_string_equal(totals.engine, "fentry");
}

TEST(a_heat_map_keeps_each_call_in_the_column_of_its_time)
{
	scoped(histogram_clear) struct histogram histogram = {};
	scoped(heatmaps_clear) struct heatmaps maps = {};
	uint64_t start = 0;

	histogram_add(&histogram, BUCKET_COUNT - 1, 1);
	for (int second = 1; second <= 1001; second++) {
		heatmaps_advance(&maps, second);
		assert_int_equal(heatmaps_add(&maps, "f", &histogram), 0);
	}
	assert_int_equal(maps.columns, 126);
	for (size_t column = 0; column < maps.columns; start = maps.ends_ns[column++])
		assert_int_equal(heatmaps_find(&maps, "f")->counts[column][HEAT_ROWS - 1],
				 maps.ends_ns[column] - start);
	assert_int_equal(start, 1001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_tile_every_duration),
		cmocka_unit_test(the_edges_of_text_rows_are_bucket_edges),
		cmocka_unit_test(percentiles_are_within_one_percent),
		cmocka_unit_test(merged_parts_equal_the_whole),
		cmocka_unit_test(totals_put_late_groups_in_one_overflow_series),
		cmocka_unit_test(a_heat_map_keeps_each_call_in_the_column_of_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
