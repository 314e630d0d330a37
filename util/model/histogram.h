/* Counts of durations in the fine buckets of shared.h. Only the octaves in use take memory. */
#pragma once

#include <errno.h>
#include <stdint.h>

#include "util/model/shared.h"

/* Zeroed is empty. */
struct histogram {
	uint64_t *octaves[BUCKET_OCTAVES];
};

int histogram_add_octave(struct histogram *histogram, unsigned int octave);

/* Inline because the ftrace engine calls it once per call. */
static inline int histogram_add(struct histogram *histogram, unsigned int bucket, uint64_t count)
{
	unsigned int octave = bucket / BUCKETS_PER_OCTAVE;

	if (!histogram->octaves[octave] && histogram_add_octave(histogram, octave))
		return -ENOMEM;
	histogram->octaves[octave][bucket % BUCKETS_PER_OCTAVE] += count;
	return 0;
}

uint64_t histogram_get(const struct histogram *histogram, unsigned int bucket);

/* The first non-empty bucket that is at least from, or BUCKET_COUNT. */
unsigned int histogram_next(const struct histogram *histogram, unsigned int from);
void histogram_clear(struct histogram *histogram);

#define histogram_for_each(bucket, histogram)                                             \
	for (unsigned int bucket = histogram_next(histogram, 0); (bucket) < BUCKET_COUNT; \
	     (bucket) = histogram_next(histogram, (bucket) + 1))
