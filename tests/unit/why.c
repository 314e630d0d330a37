/* The arithmetic of --why: bands, the sharing of time among places, merging and the limits. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

#include "util/base/scope.h"
#include "util/model/band.h"
#include "util/model/result.h"

#define ROUNDS 60
#define CALLS_MAX 400

static void add_place(struct series *series, unsigned int bucket, struct place place,
		      unsigned int number, uint64_t ns)
{
	char name[16], *frame = name;

	snprintf(name, sizeof(name), "f%u", number);
	place.stack = (frame_list){ &frame, 1 };
	assert_int_equal(why_add_place(series, bucket, &place, ns), 0);
}

static void add_call(struct series *series, const struct account *account, unsigned int flag)
{
	uint64_t ns = account_total(account);

	assert_int_equal(series_add_call(series, NULL, ns), 0);
	assert_int_equal(why_add_calls(series, bucket_of(ns) + flag, 1, account), 0);
}

/* Returns its account. Every other call only ran, and is not accounted for. */
static struct account add_random_call(struct series *series, uint64_t seed, uint64_t slower_ns)
{
	struct account account = { .ns = { 1 + random_next(&seed) % 5000 } };
	unsigned int flag;
	uint64_t ns;

	if (random_next(&seed) % 2 && !slower_ns) {
		assert_int_equal(series_add_call(series, NULL, account.ns[CAUSE_RUNNING]), 0);
		return account;
	}
	account.faults = random_next(&seed) % 3;
	for (int i = 0; i < 3; i++)
		account.ns[random_next(&seed) % CAUSES] += random_next(&seed) >> (34 + seed % 25);
	ns = account_total(&account);
	flag = slower_ns && ns >= slower_ns ? WHY_PAST : 0;
	add_call(series, &account, flag);
	for (enum cause cause = 0; cause < CAUSES; cause++) {
		struct place place = { cause, .sampled = random_next(&seed) % 2 };

		if (account.ns[cause])
			add_place(series, bucket_of(ns) + flag, place, random_next(&seed) % 5,
				  random_next(&seed) % (account.ns[cause] * (1 + place.sampled)));
	}
	return account;
}

static struct band whole_band(const struct series *series, enum band_kind kind, uint64_t slower_ns,
			      size_t limit)
{
	struct band band = band_sums(series, kind, slower_ns);
	struct account placed = { .faults = band.account.faults };

	assert_int_equal(band_add_places(&band, series, limit), 0);
	vec_for_each(place, &band.places) {
		assert_true(place == band.places.items || place->ns <= place[-1].ns);
		placed.ns[place->place->cause] += place->ns;
	}
	assert_memory_equal(&placed, &band.account, sizeof(placed));
	assert_int_equal(band.total_ns, account_total(&band.account));
	return band;
}

static uint64_t calls_between(const struct series *series, uint64_t low_ns, uint64_t high_ns)
{
	uint64_t count = 0;

	histogram_for_each(bucket, &series->buckets) {
		if (bucket_low(bucket) >= low_ns && bucket_low(bucket) < high_ns)
			count += histogram_get(&series->buckets, bucket);
	}
	return count;
}

static void check_all(const struct series *series, const struct account *sum)
{
	scoped(band_clear) struct band all = whole_band(series, BAND_ALL, 0, 3);

	assert_int_equal(all.count, series->count);
	assert_memory_equal(&all.account, sum, sizeof(*sum));
	assert_in_range(all.places.count, 1, 3 + CAUSES);
}

static void check_typical(const struct series *series)
{
	scoped(band_clear) struct band band = whole_band(series, BAND_TYPICAL, 0, BAND_EVERY_PLACE);
	uint64_t last_bucket_ns = bucket_low(bucket_of(band.high_ns - 1));

	assert_int_equal(band.count, calls_between(series, 0, band.high_ns));
	assert_true(band.count * 2 >= series->count);
	assert_true(calls_between(series, 0, last_bucket_ns) * 2 < series->count);
}

static void check_tail(const struct series *series)
{
	scoped(band_clear) struct band band = whole_band(series, BAND_TAIL, 0, BAND_EVERY_PLACE);

	assert_int_equal(band.count, calls_between(series, band.low_ns, UINT64_MAX));
	assert_true(band.count * 100 >= series->count);
	assert_true(calls_between(series, band.low_ns + 1, UINT64_MAX) * 100 < series->count);
	assert_in_range(band.total_ns, band.count * band.low_ns * 0.98,
			band.count * band.high_ns * 1.02);
}

TEST(bands_are_the_fewest_buckets_and_add_up)
{
	for (uint64_t seed = 0, round = 0; round < ROUNDS; round++) {
		scoped(series_clear) struct series series = {};
		struct account sum = {};

		for (uint64_t left = 1 + random_next(&seed) % CALLS_MAX; left; left--) {
			struct account call = add_random_call(&series, random_next(&seed), 0);

			account_add(&sum, &call);
		}
		check_all(&series, &sum);
		check_typical(&series);
		check_tail(&series);
	}
}

/* Each time is that of a call, so it lies inside a bucket. */
TEST(slower_makes_the_tail_exact)
{
	for (uint64_t round = 0; round < ROUNDS; round++) {
		scoped(series_clear) struct series series = {}, first = {};
		scoped(band_clear) struct band tail = {};
		struct account past = add_random_call(&first, round * CALLS_MAX, 1);
		uint64_t slower_ns = account_total(&past) + round % 2, count = 0;

		past = (struct account){};
		for (uint64_t i = 0; i < CALLS_MAX; i++) {
			struct account call =
				add_random_call(&series, round * CALLS_MAX + i, slower_ns);

			if (account_total(&call) >= slower_ns) {
				account_add(&past, &call);
				count++;
			}
		}
		tail = whole_band(&series, BAND_TAIL, slower_ns, BAND_EVERY_PLACE);
		assert_int_equal(tail.count, count);
		assert_memory_equal(&tail.account, &past, sizeof(past));
	}
}

TEST(merging_equals_measuring_at_once)
{
	for (uint64_t seed = 0, round = 0; round < ROUNDS; round++) {
		scoped(series_clear) struct series whole = {}, merged = {}, part = {};

		for (int i = 0; i < CALLS_MAX; i++) {
			uint64_t call = random_next(&seed);

			add_random_call(&whole, call, 0);
			add_random_call(call % 3 ? &part : &merged, call, 0);
		}
		assert_int_equal(series_merge(&merged, &part, &(struct result){}), 0);
		for (enum band_kind kind = 0; kind < BAND_KINDS; kind++) {
			scoped(band_clear) struct band a = whole_band(&whole, kind, 0, 20);
			scoped(band_clear) struct band b = whole_band(&merged, kind, 0, 20);

			assert_memory_equal(&a.account, &b.account, sizeof(a.account));
			assert_int_equal(a.places.count, b.places.count);
			for (size_t i = 0; i < a.places.count; i++) {
				assert_ptr_equal(a.places.items[i].place, b.places.items[i].place);
				assert_int_equal(a.places.items[i].ns, b.places.items[i].ns);
			}
		}
	}
}

static uint64_t time_at(const struct band *band, const char *function)
{
	vec_for_each(time, &band->places) {
		const frame_list *stack = &time->place->stack;

		if (strcmp(stack->count ? stack->items[0] : "", function) == 0)
			return time->ns;
	}
	return 0;
}

/* Of 1000 ns asleep, f0 has measured ones. f0 and f1 have samples, of weights w and 3w. */
TEST(samples_share_what_is_left)
{
	static const struct {
		uint64_t measured, weight, f0, f1, bare;
	} cases[] = {
		{ 200, 200, 400, 600, 0 },  { 200, 900, 400, 600, 0 }, { 200, 100, 400, 600, 0 },
		{ 200, 50, 300, 300, 400 }, { 200, 0, 200, 0, 800 },   { 5000, 10, 1000, 0, 0 },
	};
	const struct place measured = { CAUSE_SLEEP }, sampled = { CAUSE_SLEEP, .sampled = true };

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		scoped(series_clear) struct series series = {};
		scoped(band_clear) struct band band = {};

		add_call(&series, &(struct account){ .ns[CAUSE_SLEEP] = 1000 }, 0);
		add_place(&series, bucket_of(1000), measured, 0, cases[i].measured);
		add_place(&series, bucket_of(1000), sampled, 0, cases[i].weight);
		add_place(&series, bucket_of(1000), sampled, 1, 3 * cases[i].weight);
		band = whole_band(&series, BAND_ALL, 0, BAND_EVERY_PLACE);
		assert_int_equal(time_at(&band, "f0"), cases[i].f0);
		assert_int_equal(time_at(&band, "f1"), cases[i].f1);
		assert_int_equal(time_at(&band, ""), cases[i].bare);
	}
}

TEST(a_flood_of_places_spares_those_of_the_tail)
{
	scoped(series_clear) struct series series = {};
	scoped(band_clear) struct band all = {}, tail = {};
	const struct place place = { CAUSE_SLEEP };

	for (unsigned int i = 0; i < 3 * WHY_PLACES_MAX; i++) {
		uint64_t ns = i % 100 ? 1000 : 5000;

		add_call(&series, &(struct account){ .ns[CAUSE_SLEEP] = ns }, 0);
		add_place(&series, bucket_of(ns), place, i, ns);
		assert_true(series.why.places.count <= WHY_PLACES_MAX + 2);
	}
	all = whole_band(&series, BAND_ALL, 0, BAND_EVERY_PLACE);
	assert_true(time_at(&all, "") > all.total_ns / 2);
	tail = whole_band(&series, BAND_TAIL, 0, BAND_EVERY_PLACE);
	assert_int_equal(tail.places.count, tail.count);
	assert_int_equal(time_at(&tail, ""), 0);
}

TEST(all_places_together_have_a_limit)
{
	enum {
		SIZE = 1 << 20,
		PLACES = PLACES_MEMORY_MAX / SIZE
	};
	scoped(series_clear) struct series series = {};
	scoped(band_clear) struct band band = {};
	autofree char *name = calloc(1, SIZE);

	assert_non_null(name);
	memset(name, 'x', SIZE - 1);
	for (unsigned int i = 0; i < PLACES + 5; i++) {
		add_call(&series, &(struct account){ .ns[CAUSE_LOCK] = 10 }, 0);
		add_place(&series, 10, (struct place){ CAUSE_LOCK, .lock = name }, i, 10);
	}
	band = whole_band(&series, BAND_ALL, 0, BAND_EVERY_PLACE);
	assert_int_equal(time_at(&band, ""), 50);
	series_clear(&series);
	assert_false(places_are_full());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bands_are_the_fewest_buckets_and_add_up),
		cmocka_unit_test(slower_makes_the_tail_exact),
		cmocka_unit_test(merging_equals_measuring_at_once),
		cmocka_unit_test(samples_share_what_is_left),
		cmocka_unit_test(a_flood_of_places_spares_those_of_the_tail),
		cmocka_unit_test(all_places_together_have_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
