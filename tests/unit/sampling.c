#include "tests/unit/unit.h"

#include "tests/sampling/memory_ring.h"
#include "util/base/macros.h"
#include "util/perf/sampling/copies.h"
#include "util/perf/counters/counter.h"
#include "util/perf/sampling/readings.h"

#define WORDS_MAX 20

struct numbered_record {
	struct perf_event_header header;
	uint64_t words[WORDS_MAX];
};

static size_t words_in(const struct numbered_record *record)
{
	return (record->header.size - sizeof(record->header)) / sizeof(uint64_t);
}

static void expect_next_words(void *context, const struct perf_event_header *header)
{
	const struct numbered_record *record = (const void *)header;
	uint64_t *next = context;

	for (size_t i = 0; i < words_in(record); i++)
		assert_int_equal(record->words[i], (*next)++);
}

TEST(records_leave_a_ring_whole_and_in_order)
{
	struct ring ring = memory_ring(512, 0);
	uint64_t seed = 1, written = 0, read = 0;

	for (int round = 0; round < 10000; round++) {
		struct numbered_record record = {
			.header.size = (1 + random_next(&seed) % WORDS_MAX) * sizeof(uint64_t)
		};

		for (size_t i = 0; i < words_in(&record); i++)
			record.words[i] = written++;
		if (memory_ring_put(&ring, &record.header))
			continue;
		ring_drain(&ring, expect_next_words, &read);
		assert_true(memory_ring_put(&ring, &record.header));
	}
	ring_drain(&ring, expect_next_words, &read);
	assert_int_equal(read, written);
	free(ring.control);
}

TEST(a_ring_ends_full_until_another_record_comes)
{
	static const struct numbered_record empty = { .header.size = sizeof(empty.header) };
	struct ring ring = memory_ring(512, 0);
	uint64_t read = 0;

	assert_false(ring_ended_full(&ring));
	while (memory_ring_put(&ring, &empty.header))
		continue;
	ring_drain(&ring, expect_next_words, &read);
	ring_drain(&ring, expect_next_words, &read);
	assert_true(ring_ended_full(&ring));
	assert_true(memory_ring_put(&ring, &empty.header));
	ring_drain(&ring, expect_next_words, &read);
	assert_false(ring_ended_full(&ring));
	free(ring.control);
}

static void share(struct cpu_counter counters[2], uint64_t enabled, uint64_t first, uint64_t second,
		  bool takes_turns)
{
	counters[0].increase =
		(struct counter_reading){ .enabled_ns = enabled, .running_ns = first };
	counters[1].increase =
		(struct counter_reading){ .enabled_ns = enabled, .running_ns = second };
	readings_share_time(counters, 2, takes_turns);
}

static void expect_enabled(const struct cpu_counter counters[2], uint64_t first, uint64_t second)
{
	assert_int_equal(counters[0].increase.enabled_ns, first);
	assert_int_equal(counters[1].increase.enabled_ns, second);
}

TEST(a_task_that_moves_is_not_taken_for_multiplexed)
{
	struct cpu_counter counters[2] = {};

	share(counters, 1003, 300, 700, true);
	expect_enabled(counters, 300, 700);
	share(counters, 1000, 100, 150, false);
	expect_enabled(counters, 100, 150);
}

TEST(multiplexed_time_is_shared_out_and_none_is_lost)
{
	struct cpu_counter counters[2] = {};

	share(counters, 1000, 100, 150, true);
	expect_enabled(counters, 400, 600);
	share(counters, 1000, 0, 0, true);
	expect_enabled(counters, 0, 0);
	share(counters, 1000, 0, 500, true);
	expect_enabled(counters, 0, 2000);
}

TEST(one_copy_is_kept_per_thread_event_and_cpu)
{
	struct planned_event events[2];
	struct descriptor descriptors[] = {
		{ &events[0], .cpu = 0, .id = 1 },
		{ &events[0], .cpu = 0, .id = 2 },
		{ &events[0], .cpu = 1, .id = 3 },
		{ &events[1], .cpu = 0, .id = 4 },
	};
	struct attachment attachment = { { descriptors, ARRAY_SIZE(descriptors) } };
	struct copies copies = {};

	assert_int_equal(copies_init(&copies, &attachment), 0);
	for (int round = 0; round < 2; round++) {
		for (uint64_t id = 1; id <= 4; id++)
			assert_int_equal(copies_keep(&copies, 100, id), id != 2);
	}
	assert_true(copies_keep(&copies, 101, 2));
	copies_forget(&copies, 100);
	assert_true(copies_keep(&copies, 100, 2));
	assert_false(copies_keep(&copies, 100, 1));
	copies_clear(&copies);
}

TEST(hardware_events_are_repeated_for_each_kind_of_core)
{
	static const struct {
		const char *name;
		uint64_t type;
		uint64_t config;
		size_t leader;
		int last_cpu;
	} expected[] = {
		{ "cpu-clock", PERF_TYPE_SOFTWARE, 0, 0, -1 },
		{ "cpu_core/cycles/u", PERF_TYPE_HARDWARE, 4ULL << 32, 1, 3 },
		{ "cpu_core/r1a8/", 4, 0x1a8, 1, 3 },
		{ "cpu_atom/cycles/u", PERF_TYPE_HARDWARE, 10ULL << 32, 3, 7 },
		{ "cpu_atom/r1a8/", 10, 0x1a8, 3, 7 },
		{ "cpu_atom/config=1/", 10, 1, 5, 7 },
	};
	const char *root = "tests/fixtures/hybrid";
	counter_list events = {};

	assert_int_equal(
		counters_parse(root, "cpu-clock,{cycles:u,r1a8},cpu_atom/config=1/", &events), 0);
	assert_int_equal(hybrid_expand(root, &(struct cpuset){ { 0xff } }, &events), 0);
	assert_int_equal(events.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_string_equal(events.items[i].name, expected[i].name);
		assert_true(counter_is(&events.items[i], expected[i].type, expected[i].config));
		assert_int_equal(events.items[i].leader, expected[i].leader);
		assert_int_equal(cpuset_last(&events.items[i].cpus), expected[i].last_cpu);
	}
	counters_clear(&events);
	assert_int_equal(counters_parse(root, "cycles", &events), 0);
	assert_int_equal(hybrid_expand(root, &(struct cpuset){ { 0x10 } }, &events), 0);
	assert_int_equal(events.count, 1);
	assert_string_equal(events.items[0].name, "cpu_atom/cycles/");
	counters_clear(&events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_leave_a_ring_whole_and_in_order),
		cmocka_unit_test(a_ring_ends_full_until_another_record_comes),
		cmocka_unit_test(a_task_that_moves_is_not_taken_for_multiplexed),
		cmocka_unit_test(multiplexed_time_is_shared_out_and_none_is_lost),
		cmocka_unit_test(one_copy_is_kept_per_thread_event_and_cpu),
		cmocka_unit_test(hardware_events_are_repeated_for_each_kind_of_core),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
