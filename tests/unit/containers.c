#include "tests/unit/unit.h"

#include <stdio.h>

#include "util/base/macros.h"
#include "util/base/map.h"
#include "util/base/radix_sort.h"
#include "util/base/scope.h"
#include "util/base/vec.h"

#define KEYS 300

TEST(a_map_agrees_with_an_array)
{
	uint64_t seed = 1, keys[KEYS] = {};
	void *model[KEYS] = {};
	struct map map = {};
	size_t count = 0;

	for (int i = 1; i < KEYS; i++)
		keys[i] = i % 2 ? random_next(&seed) : (uint64_t)i << 32;
	for (int step = 0; step < 100000; step++) {
		size_t i = random_next(&seed) % (1 + step / 10 % KEYS);
		void *value = random_next(&seed) % 2 ? &keys[step % KEYS] : NULL;

		assert_ptr_equal(map_get(&map, keys[i]), model[i]);
		if (value)
			assert_int_equal(map_put(&map, keys[i], value), 0);
		else
			assert_ptr_equal(map_remove(&map, keys[i]), model[i]);
		count += !!value - !!model[i];
		model[i] = value;
		assert_int_equal(map.count, count);
	}
	map_for_each(entry, &map)
		count--;
	assert_int_equal(count, 0);
	map_clear(&map, NULL);
}

static bool drop_if_odd(void *dropped, void *value)
{
	if (*(uint64_t *)value % 2 == 0)
		return false;
	++*(size_t *)dropped;
	free(value);
	return true;
}

TEST(a_sweep_removes_exactly_what_it_drops)
{
	for (uint64_t round = 1; round <= KEYS; round++) {
		uint64_t seed = round;
		size_t odd = 0, dropped = 0;
		struct map map = {};

		while (map.count < round) {
			uint64_t key = random_next(&seed);
			uint64_t *value = map_get_or_add(&map, key, sizeof(*value));

			assert_int_equal(*value, 0);
			assert_ptr_equal(map_get_or_add(&map, key, sizeof(*value)), value);
			*value = key;
			odd += key % 2;
		}
		map_remove_if(&map, drop_if_odd, &dropped);
		assert_int_equal(dropped, odd);
		assert_int_equal(map.count, round - odd);
		map_for_each(entry, &map)
			assert_ptr_equal(map_get(&map, entry->key), entry->value);
		map_clear(&map, free);
	}
}

TEST(a_vector_keeps_its_items_and_zeroes_new_ones)
{
	VEC(int) numbers = {};
	int next = 0;

	for (int i = 0; i < 1000; i++)
		assert_int_equal(vec_push(&numbers, i), 0);
	vec_for_each(number, &numbers)
		assert_int_equal(*number, next++);
	assert_int_equal(next, 1000);
	numbers.count--;
	assert_int_equal(*vec_add(&numbers), 0);
	vec_free(&numbers);
}

TEST(equal_strings_are_one_pointer)
{
	scoped(intern_pool_clear) struct intern_pool pool = {};
	const char *first[KEYS];
	char text[16];

	for (int i = 0; i < 2 * KEYS; i++) {
		snprintf(text, sizeof(text), "%d", i % KEYS);
		if (i < KEYS)
			first[i] = intern(&pool, text);
		assert_ptr_equal(intern(&pool, text), first[i % KEYS]);
		assert_string_equal(first[i % KEYS], text);
	}
}

struct numbered {
	uint64_t key;
	size_t place;
};

static uint64_t key_of(const void *item)
{
	return ((const struct numbered *)item)->key;
}

static int by_key_and_place(const void *left, const void *right)
{
	const struct numbered *a = left, *b = right;

	if (a->key != b->key)
		return COMPARE(a->key, b->key);
	return COMPARE(a->place, b->place);
}

TEST(a_radix_sort_is_stable_and_agrees_with_qsort)
{
	struct numbered items[KEYS], model[KEYS];
	uint64_t seed = 1;

	for (size_t count = 0; count <= KEYS; count++) {
		/* Few bits differ, so that keys repeat and some digits are the same in all. */
		uint64_t mask = random_next(&seed);

		for (int i = 0; i < 2; i++)
			mask &= random_next(&seed);
		for (size_t i = 0; i < count; i++)
			items[i] = model[i] = (struct numbered){ random_next(&seed) | ~mask, i };
		qsort(model, count, sizeof(*model), by_key_and_place);
		assert_int_equal(radix_sort(items, count, sizeof(*items), key_of), 0);
		assert_memory_equal(items, model, count * sizeof(*items));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(a_sweep_removes_exactly_what_it_drops),
		cmocka_unit_test(a_vector_keeps_its_items_and_zeroes_new_ones),
		cmocka_unit_test(a_radix_sort_is_stable_and_agrees_with_qsort),
		cmocka_unit_test(equal_strings_are_one_pointer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
