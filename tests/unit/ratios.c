/* Scaling, ratios and the text of "profile --prog", on fixed readings. */
#include "tests/unit/unit.h"

#include <string.h>

#include "util/base/scope.h"
#include "util/render/common/writers.h"
#include "util/stats/multiplex.h"

TEST(scaling)
{
	assert_int_equal(multiplex_scale(1000, 50, 50), 1000);
	assert_int_equal(multiplex_scale(1000, 0, 0), 1000);
	assert_int_equal(multiplex_scale(1000, 100, 25), 4000);
	assert_int_equal(multiplex_scale(1000, 100, 0), 0);
	assert_int_equal(multiplex_scale(1ULL << 50, 3ULL << 50, 1ULL << 50), 3ULL << 50);
	assert_int_equal(multiplex_scale(1ULL << 63, 4, 1), UINT64_MAX);
}

TEST(each_cpu_is_scaled_by_its_own_times)
{
	struct multiplex_sum sum = {};

	assert_true(multiplex_sum_share(&sum) == 1);
	multiplex_add(&sum, 3000, 30, 100, 100);
	multiplex_add(&sum, 250, 10, 100, 25);
	multiplex_add(&sum, 0, 0, 100, 1);
	assert_int_equal(sum.value, 4000);
	assert_true(multiplex_sum_share(&sum) == 0.8125);
}

static struct series *add_program(struct result *result, const char *name, uint64_t runs)
{
	struct series *series = result_add_series(result, name);

	series->program_id = result->series.count;
	series->count = runs;
	return series;
}

static void add_counter(struct series *series, const char *name, uint64_t value, double share)
{
	*vec_add(&series->counters) = (struct series_counter){ strdup(name), value, share };
}

static void assert_text(const struct result *result, const char *expected)
{
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	prog_text_write(out, &(struct document){ result });
	fclose(out);
	assert_string_equal(text, expected);
}

TEST(hardware_ratios)
{
	scoped(result_clear) struct result result = { .elapsed_ns = 2000000000 };
	struct series *series = add_program(&result, "xdp_filter", 1000);

	add_counter(series, "cycles", 4000000, 1);
	add_counter(series, "instructions", 5000000, 1);
	add_counter(series, "l1d_loads", 1500000, 1);
	add_counter(series, "llc_misses", 20, 1);
	add_counter(series, "itlb_misses", 100, 0.5);
	add_counter(series, "dtlb_misses", 0, 0);
	assert_text(
		&result,
		"# 1 BPF program over 2.00 s\n\n"
		"# xdp_filter (id 1)\n"
		"              1000 runs\n"
		"           4000000 cycles               # 4000.00 per run\n"
		"           5000000 instructions         # 5000.00 per run, 1.25 per cycle\n"
		"           1500000 l1d_loads            # 1500.00 per run\n"
		"                20 llc_misses           # 0.02 per run, 4.00 per million instructions\n"
		"               100 itlb_misses          # 0.10 per run, 20.00 per million instructions  (50.00% counted)\n"
		"     <not counted> dtlb_misses\n");
}

TEST(times_and_several_programs)
{
	scoped(result_clear) struct result result = { .elapsed_ns = 2000000000 };
	struct series *series = add_program(&result, "busy", 1000);

	series->missed = 250;
	series->total_ns = 50000000;
	add_counter(series, "cpu-clock", 50000000, 1);
	add_counter(series, "context-switches", 500, 1);
	add_counter(series, "llc_misses", 10, 1);
	add_counter(add_program(&result, "idle\033", 0), "cpu-clock", 0, 1);
	assert_text(&result,
		    "# 2 BPF programs over 2.00 s\n"
		    "#     id         runs   missed   cpu-clock    per run      CPU  program\n"
		    "       1         1000      250     50.0 ms    50.0 us   2.500%  busy\n"
		    "       2            0        0        0 ns          -   0.000%  idle?\n\n"
		    "# busy (id 1)\n"
		    "              1000 runs\n"
		    "               250 missed               # ran, but could not be measured\n"
		    "          50000000 cpu-clock            # 50.0 us per run, 2.500% of a CPU\n"
		    "               500 context-switches     # 0.40 per run\n"
		    "                10 llc_misses           # 0.01 per run\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scaling),
		cmocka_unit_test(each_cpu_is_scaled_by_its_own_times),
		cmocka_unit_test(hardware_ratios),
		cmocka_unit_test(times_and_several_programs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
