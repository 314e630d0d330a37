/* Counter readings, summed and spread over intervals. */
#include "tests/unit/unit.h"

#include <math.h>

#include "util/base/clock.h"
#include "util/base/scope.h"
#include "util/perf/report/counter_sums.h"

#define PER_NS 3
#define STREAMS 4

/* However readings and intervals fall, a steady counter has the same rate in every interval. */
TEST(steady_counters_give_steady_rates)
{
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t seed = round, time = 0, longest = 1 + random_next(&seed) % 5000;
		scoped(counter_sums_clear) struct counter_sums sums = {};

		sums.interval_ns = 1 + random_next(&seed) % 1000;
		for (int i = 0; i < 50; i++) {
			uint64_t step = 1 + random_next(&seed) % longest;

			time += step;
			for (uint64_t stream = 0; stream < STREAMS; stream++) {
				struct reading reading = { .socket = 1 - stream % 2,
							   .stream = stream,
							   .time = time,
							   .value = PER_NS * step,
							   .enabled_ns = step,
							   .running_ns = step };

				assert_int_equal(counter_sums_add(&sums, &reading), 0);
			}
		}
		counter_sums_finish(&sums);
		assert_int_equal(sums.totals.count, 2);
		for (int socket = 0; socket < 2; socket++) {
			const struct counter_total *total = sums.totals.items[socket];
			uint64_t intervals = (time - 1) / sums.interval_ns + 1;

			assert_int_equal(total->socket, socket);
			assert_int_equal(total->readings, 100);
			assert_int_equal(total->value, 2 * time * PER_NS);
			for (uint64_t i = 0; i < intervals; i++)
				assert_true(fabs(counter_sums_rate(&sums, total, i) / NS_PER_SEC -
						 2 * PER_NS) < 1e-6);
			assert_true(counter_sums_rate(&sums, total, intervals) < 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(steady_counters_give_steady_rates) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
