#include "util/model/histogram.h"

#include <stdlib.h>

#include "util/base/error.h"

int histogram_add_octave(struct histogram *histogram, unsigned int octave)
{
	histogram->octaves[octave] = calloc(BUCKETS_PER_OCTAVE, sizeof(uint64_t));
	return histogram->octaves[octave] ? 0 : fail_nomem();
}

uint64_t histogram_get(const struct histogram *histogram, unsigned int bucket)
{
	const uint64_t *octave = histogram->octaves[bucket / BUCKETS_PER_OCTAVE];

	return octave ? octave[bucket % BUCKETS_PER_OCTAVE] : 0;
}

unsigned int histogram_next(const struct histogram *histogram, unsigned int from)
{
	for (; from < BUCKET_COUNT; from++) {
		if (!histogram->octaves[from / BUCKETS_PER_OCTAVE])
			from |= BUCKETS_PER_OCTAVE - 1; /* skip the rest of an empty octave */
		else if (histogram_get(histogram, from))
			return from;
	}
	return BUCKET_COUNT;
}

void histogram_clear(struct histogram *histogram)
{
	for (unsigned int i = 0; i < BUCKET_OCTAVES; i++)
		free(histogram->octaves[i]);
	*histogram = (struct histogram){};
}
