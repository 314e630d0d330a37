#include "tests/unit/unit.h"

#include <math.h>

#include "util/stats/change.h"

/* With t = sqrt(freedom) * tan(x), Student's density is proportional to cos(x)^(freedom - 1). */
static double mass_within(double t, double freedom)
{
	double end = atan(t / sqrt(freedom)), inside = 0, all = 0;

	for (int step = 0; step < 20000; step++) {
		double x = (step + 0.5) * M_PI_2 / 20000, density = pow(cos(x), freedom - 1);

		all += density;
		inside += x < end ? density : 0;
	}
	return inside / all;
}

TEST(t_holds_95_percent)
{
	for (int i = 0; i < 40; i++) {
		double freedom = pow(1.15, i);

		assert_in_range(10000 * mass_within(student_t95(freedom), freedom), 9490, 9515);
	}
}

static struct spread draw(uint64_t *seed, int runs, double mean, double deviation)
{
	struct spread spread = {};

	while (runs--) {
		double normal = -6;

		for (int i = 0; i < 12; i++)
			normal += random_next(seed) / 0x1p64;
		spread_add(&spread, mean + deviation * normal);
	}
	return spread;
}

TEST(intervals_hold_the_true_change_95_times_in_100)
{
	uint64_t seed = 1;
	int held = 0;

	for (int i = 0; i < 10000; i++) {
		struct spread before = draw(&seed, 5, 1e12, 10),
			      after = draw(&seed, 8, 1e12 + 50, 40);
		struct change change = change_between(&before, &after, 0);

		held += change.low <= 50 && change.high >= 50;
	}
	assert_in_range(held, 9420, 9580);
}

TEST(a_single_run_is_not_judged_and_equal_runs_are_exact)
{
	struct spread one = { 1, 100 }, three = { 3, 100 }, higher = { 3, 101 };
	struct change change = change_between(&one, &higher, 0);

	assert_int_equal(change_direction(&change), 0);
	change = change_between(&three, &higher, 0);
	assert_int_equal(change_direction(&change), 1);
	change = change_between(&higher, &three, 0);
	assert_int_equal(change_direction(&change), -1);
	change = change_between(&three, &higher, 1);
	assert_int_equal(change_direction(&change), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(t_holds_95_percent),
		cmocka_unit_test(intervals_hold_the_true_change_95_times_in_100),
		cmocka_unit_test(a_single_run_is_not_judged_and_equal_runs_are_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
