/* Address spaces with a past, against a list of all that was ever mapped. */
#include "tests/unit/unit.h"

#include <string.h>

#include "util/base/scope.h"
#include "util/model/sample.h"
#include "util/perf/machine/space.h"

#define ADDRESSES 64
#define STEPS 60

static const struct mapping *newest_at(const struct mapping *all, size_t count, uint64_t time,
				       uint64_t address)
{
	while (count--) {
		if (all[count].born <= time && all[count].start <= address &&
		    address < all[count].end)
			return &all[count];
	}
	return NULL;
}

static void check_moment(const struct space *space, const struct mapping *all, uint64_t time)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct mapping *expected = newest_at(all, STEPS, time, address);
		const struct mapping *found = space_find(space, time, address);

		assert_int_equal(!found, !expected);
		if (!found || !expected)
			continue;
		assert_int_equal(found->offset - found->start, expected->offset - expected->start);
		/* The answer holds over the whole range and life that come with it. */
		assert_ptr_equal(newest_at(all, STEPS, found->born, found->start), expected);
		assert_ptr_equal(newest_at(all, STEPS, found->died - 1, found->end - 1), expected);
	}
}

TEST(lookups_see_what_was_mapped_then)
{
	for (uint64_t round = 0; round < 100; round++) {
		scoped(space_clear) struct space space = {}, copy = {};
		uint64_t seed = round, now = 0, kept_from;
		struct mapping all[STEPS];

		for (size_t i = 0; i < STEPS; i++) {
			uint64_t start = random_next(&seed) % ADDRESSES;

			now += random_next(&seed) % 2;
			all[i] = (struct mapping){ start, start + random_next(&seed) % 12, 1000 * i,
						   now, TIME_LATEST };
			assert_int_equal(space_add(&space, &all[i]), 0);
		}
		kept_from = round % 2 * now / 2;
		space_forget(&space, kept_from);
		for (uint64_t time = kept_from; time <= now; time++)
			check_moment(&space, all, time);
		assert_int_equal(space_copy(&copy, &space), 0);
		check_moment(&copy, all, TIME_LATEST);
		space_forget(&space, now);
		assert_int_equal(space_size(&space), space_size(&copy));
	}
}

static uint64_t born_at(const struct space *space, uint64_t time, uint64_t address)
{
	const struct mapping *found = space_find(space, time, address);

	return found ? found->born : 0;
}

/* Enough for many runs, which split, empty and are shared with a copy that must not change. */
TEST(a_copy_keeps_what_its_parent_replaces)
{
	enum {
		SLOTS = 4096
	};
	scoped(space_clear) struct space space = {}, copy = {};
	uint64_t seed = 1, owner[SLOTS] = {}, copied[SLOTS];

	for (uint64_t step = 1; step <= 6000; step++) {
		uint64_t length = 1 + random_next(&seed) % (step % 500 ? 3 : 400);
		uint64_t start = random_next(&seed) % (SLOTS - length);
		struct mapping mapping = { start, start + length, .born = step, TIME_LATEST };

		assert_int_equal(space_add(&space, &mapping), 0);
		while (length--)
			owner[start + length] = step;
		if (step == 3000) {
			assert_int_equal(space_copy(&copy, &space), 0);
			memcpy(copied, owner, sizeof(owner));
		}
	}
	for (uint64_t address = 0; address < SLOTS; address++) {
		assert_int_equal(born_at(&space, TIME_LATEST, address), owner[address]);
		assert_int_equal(born_at(&space, 3000, address), copied[address]);
		assert_int_equal(born_at(&copy, TIME_LATEST, address), copied[address]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lookups_see_what_was_mapped_then),
		cmocka_unit_test(a_copy_keeps_what_its_parent_replaces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
