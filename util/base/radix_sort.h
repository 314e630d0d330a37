/* Sorting by a number. For many items it takes a fraction of the time of qsort(). */
#pragma once

#include <stdint.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

#define RADIX_BITS 8
#define RADIX (1 << RADIX_BITS)

/* So that the key and the size are compiled in. */
#define RADIX_INLINE static inline __attribute__((always_inline))

typedef uint64_t radix_key(const void *item);

/* Copies the items in the order of one digit of their keys. */
RADIX_INLINE void radix_pass(char *to, const char *from, size_t count, size_t size, radix_key *key,
			     unsigned int shift)
{
	size_t next[RADIX + 1] = {};

	for (size_t i = 0; i < count; i++)
		next[(key(from + i * size) >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++) {
		const char *item = from + i * size;

		memcpy(to + next[(key(item) >> shift) % RADIX]++ * size, item, size);
	}
}

/* Items with equal keys keep their order. */
RADIX_INLINE int radix_sort(void *items, size_t count, size_t size, radix_key *key)
{
	autofree char *spare = count ? reallocarray(NULL, count, size) : NULL;
	char *from = items, *to = spare;
	uint64_t differing_bits = 0;

	if (count && !spare)
		return fail_nomem();
	for (size_t i = 1; i < count; i++)
		differing_bits |= key(from + i * size) ^ key(from);
	for (unsigned int shift = 0; shift < 64; shift += RADIX_BITS) {
		char *sorted = to;

		if ((differing_bits >> shift) % RADIX == 0)
			continue;
		radix_pass(sorted, from, count, size, key, shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * size);
	return 0;
}
