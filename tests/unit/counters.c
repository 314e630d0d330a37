/* The event parser, on a sysfs fixture with core, hybrid and uncore PMUs. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/counters/prog_metrics.h"

#define IMC(name, type)                                                                          \
	{ name "/type", type }, { name "/cpumask", "0,18" },                                     \
		{ name "/format/event", "config:0-7" }, { name "/format/umask", "config:8-15" }, \
		{ name "/events/cas_count_read", "event=0x04,umask=0x03" },                      \
		{ name "/events/cas_count_read.scale", "6.103515625e-5" },                       \
	{                                                                                        \
		name "/events/cas_count_read.unit", "MiB"                                        \
	}

static const char *const fixture[][2] = {
	{ "cpu/type", "4" },
	{ "cpu/format/event", "config:0-7,32-35" },
	{ "cpu/format/umask", "config:8-15" },
	{ "cpu/format/inv", "config:23" },
	{ "cpu/format/ldlat", "config1:0-15" },
	{ "cpu/format/future", "config9:0-3" },
	{ "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu/events/open-ended", "event=0x10,umask=?" },
	{ "cpu_atom/type", "10" },
	{ "cpu_atom/cpus", "16-23" },
	{ "msr/type", "9" },
	{ "msr/format/event", "config:0-63" },
	{ "msr/events/tsc", "event=0x00" },
	{ "intel_pt/type", "8" },
	{ "intel_pt/format/cyc", "config:1" },
	{ "intel_pt/format/tsc", "config:10" },
	IMC("uncore_imc_1", "21"),
	IMC("uncore_imc_2", "22"),
	IMC("uncore_imc_10", "30"),
	{ "uncore_imc_free_running_0/type", "31" },
};

static char root[] = "/tmp/ptool-pmus-XXXXXX";
static counter_list list;

static int make_fixture(void **state __attribute__((unused)))
{
	assert_non_null(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(fixture); i++) {
		autofree char *path = text_format("%s/%s", root, fixture[i][0]);
		autofclose FILE *file = NULL;

		for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
			*slash = '\0';
			mkdir(path, 0700);
			*slash = '/';
		}
		file = fopen(path, "w");
		assert_non_null(file);
		fprintf(file, "%s\n", fixture[i][1]);
	}
	return 0;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static int remove_fixture(void **state __attribute__((unused)))
{
	counters_clear(&list);
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const struct counter *parse(const char *text, size_t count)
{
	counters_clear(&list);
	if (counters_parse(root, text, &list))
		fail_msg("%s: %s", text, error_message());
	assert_int_equal(list.count, count);
	return list.items;
}

static void assert_says(int err, const char *words)
{
	assert_true(err < 0);
	if (!strstr(error_message(), words))
		fail_msg("'%s' is not in '%s'", words, error_message());
}

TEST(encodings)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config, config1;
	} cases[] = {
		{ "cpu-cycles", 0, 0 },
		{ "Branch-Misses", 0, 5 },
		{ " cpu_clock\r\n", 1, 0 },
		{ "cs", 1, 3 },
		{ "L1-icache-load-misses", 3, 0x10001 },
		{ "node-prefetch-misses", 3, 0x10206 },
		{ "dtlb-stores", 3, 0x103 },
		{ "r1a8", 4, 0x1a8 },
		{ "cpu/r1a8/", 4, 0x1a8 },
		{ "cpu/event=0x1c2, umask=16, inv/", 4, 0x1008010c2 },
		{ "cpu/mem-loads/", 4, 0x1cd, 3 },
		{ "cpu/ldlat=30,umask=2,mem-loads/", 4, 0x2cd, 30 },
		{ "cpu/open-ended,umask=7/", 4, 0x710 },
		{ "mem-loads", 4, 0x1cd, 3 },
		{ "cpu_atom/config=5,config1=6/", 10, 5, 6 },
		{ "msr/event=0xffffffffffffffff/", 9, UINT64_MAX },
		{ "msr/TSC/", 9, 0 },
		{ "intel_pt//", 8, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct perf_event_attr *attr = &parse(cases[i].text, 1)->attr;

		assert_int_equal(attr->type, cases[i].type);
		assert_int_equal(attr->config, cases[i].config);
		assert_int_equal(attr->config1, cases[i].config1);
	}
}

TEST(uncore_events)
{
	const struct counter *events = parse("cycles,uncore_imc_1/cas_count_read/N", 2);

	assert_false(events[0].counts_only || events[0].has_cpus);
	assert_string_equal(events[1].name, "uncore_imc_1/cas_count_read/");
	assert_true(events[1].counts_only && events[1].uncore && events[1].has_cpus);
	assert_true(counter_is(&events[1], 21, 0x304) && events[1].scale == 64.0 / (1 << 20));
	assert_string_equal(events[1].unit, "MiB");
	assert_int_equal(events[1].cpus.words[0], 1 | 1 << 18);

	events = parse("imc/cas_count_read/:N,cas_count_read", 6);
	assert_string_equal(events[2].name, "uncore_imc_10/cas_count_read/");
	assert_string_equal(events[4].name, "uncore_imc_2/cas_count_read/");
	assert_true(events[2].counts_only && events[2].leader == 2 && events[2].attr.type == 30);

	events = parse("cpu_atom/config=1/", 1);
	assert_true(events->has_cpus && !events->uncore && events->cpus.words[0] == 0xff0000);
}

TEST(modifiers_and_terms)
{
	const struct counter *events =
		parse("cycles:uN,intel_pt/cyc,tsc=0/u,cs:kpppp,cpu/inv,name=mine,freq=99/", 4);

	assert_string_equal(events[0].name, "cycles:u");
	assert_true(events[0].counts_only && events[0].mode_given && events[0].attr.exclude_kernel);
	assert_string_equal(events[1].name, "intel_pt/cyc,tsc=0/u");
	assert_true(events[1].attr.config == 2 && events[1].config_given == 0x402);
	assert_true(events[2].attr.exclude_user && !events[2].attr.exclude_kernel);
	assert_int_equal(events[2].attr.precise_ip, 3);
	assert_string_equal(events[3].name, "mine");
	assert_true(events[3].attr.freq && events[3].attr.sample_freq == 99);
	assert_false(events[3].mode_given || events[3].attr.exclude_hv);
}

TEST(groups)
{
	const struct counter *events = parse("cs,{cycles,cpu/event=1,inv/N,faults}:u,{cs}", 5);
	const size_t leaders[] = { 0, 1, 1, 1, 4 };

	for (size_t i = 0; i < ARRAY_SIZE(leaders); i++) {
		assert_int_equal(events[i].leader, leaders[i]);
		assert_int_equal(events[i].attr.exclude_kernel, leaders[i] == 1);
		assert_int_equal(events[i].counts_only, i == 2);
	}
	events = parse("{cycles,cs}:N,{cycles:N,cs}N,{uncore_imc_1/event=1/}:N", 5);
	for (size_t i = 0; i < list.count; i++)
		assert_int_equal(events[i].counts_only, i != 0);
}

TEST(errors_leave_the_list_alone)
{
	static const char *const cases[][2] = {
		{ "", "no name" },
		{ "cs,,cs", "no name" },
		{ "cs,cylces", "did you mean cycles" },
		{ "cycles:x", "'x' are not modifiers" },
		{ "msr/tsc", "expected msr/tsc/" },
		{ "nope/tsc/", "no PMU 'nope'" },
		{ "msr/nope/", "no event or term 'nope'" },
		{ "imc/cas_count_read.unit/", "no event or term" },
		{ "cpu/umask=256/", "at most 0xff" },
		{ "cpu/umask=-1/", "expected a number" },
		{ "cpu/period=0/", "above zero" },
		{ "cpu/open-ended/", "add umask=" },
		{ "cpu/future=1/", "cannot encode" },
		{ "{cs,{cs}}", "braces" },
		{ "{cs", "braces" },
		{ "{imc/event=1/}", "write uncore_imc_1/event=1/" },
	};

	parse("cycles", 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_says(counters_parse(root, cases[i][0], &list), cases[i][1]);
		assert_int_equal(list.count, 1);
	}
}

/* Whatever parses has names that parse to the same events. */
TEST(random_text_round_trips)
{
	static const char *const pieces[] = { "cs", "cpu/", "imc/", "/", "/", ",", ",", "{",	"}",
					      ":",  "u",    "N",    "p", "=", "1", "r", "event" };
	unsigned int parsed = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 10000; round++) {
		char text[64], *end = text;

		for (uint64_t n = random_next(&seed) % 7 + 1; n; n--)
			end = stpcpy(end, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
		counters_clear(&list);
		parsed += counters_parse(root, text, &list) == 0;
		vec_for_each(counter, &list) {
			scoped(counters_clear) counter_list again = {};

			assert_int_equal(counters_parse(root, counter->name, &again), 0);
			assert_int_equal(again.count, 1);
			assert_memory_equal(&again.items->attr, &counter->attr,
					    sizeof(counter->attr));
		}
	}
	assert_true(parsed > 100);
}

TEST(metrics_of_programs)
{
	counters_clear(&list);
	assert_int_equal(prog_metrics_parse(root, "cpu_clock,cpu-clock,msr/tsc/", &list), 0);
	assert_int_equal(prog_metrics_parse(root, "{cpu-cycles,LLC-load-misses},cycles", &list), 0);
	assert_int_equal(list.count, 4);
	assert_string_equal(list.items[0].name, "cpu-clock");
	assert_string_equal(list.items[3].name, "llc_misses");
	assert_true(!list.items[1].attr.exclude_user && list.items[2].attr.exclude_user);
	assert_int_equal(list.items[3].leader, 2);
	assert_int_equal(prog_metrics_event_mask(&list), 0xe);
	assert_says(prog_metrics_parse(root, "faults", &list), "at most 4");
	assert_says(prog_metrics_parse(root, "cycles:u", &list), "kernel mode");
	assert_says(prog_metrics_parse(root, "imc/cas_count_read/", &list), "whole package");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(encodings),
		cmocka_unit_test(uncore_events),
		cmocka_unit_test(modifiers_and_terms),
		cmocka_unit_test(groups),
		cmocka_unit_test(errors_leave_the_list_alone),
		cmocka_unit_test(random_text_round_trips),
		cmocka_unit_test(metrics_of_programs),
	};

	return cmocka_run_group_tests(tests, make_fixture, remove_fixture);
}
