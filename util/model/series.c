#include "util/model/series.h"

#include <sys/param.h>

#include "util/base/error.h"

int series_add_to_row(struct series *series, const struct linear_scale *linear, size_t row,
		      uint64_t count)
{
	if (!series->linear_rows)
		series->linear_rows = calloc(linear->rows, sizeof(*series->linear_rows));
	if (!series->linear_rows)
		return fail_nomem();
	series->linear_rows[row] += count;
	return 0;
}

int series_add_call(struct series *series, const struct linear_scale *linear, uint64_t ns)
{
	if (histogram_add(&series->buckets, bucket_of(ns), 1))
		return -ENOMEM;
	if (linear && linear->rows &&
	    series_add_to_row(series, linear, linear_row_of(linear, ns), 1))
		return -ENOMEM;
	series->min_ns = series->count ? MIN(series->min_ns, ns) : ns;
	series->max_ns = MAX(series->max_ns, ns);
	series->total_ns += ns;
	series->count++;
	return 0;
}

uint64_t series_percentile(const struct series *series, unsigned int per_mille)
{
	uint64_t rank = ((unsigned __int128)series->count * per_mille + 999) / 1000, seen = 0;

	if (rank >= series->count)
		return series->max_ns;
	if (rank <= 1)
		return series->min_ns;
	histogram_for_each(bucket, &series->buckets) {
		uint64_t low = bucket_low(bucket),
			 middle = low + (bucket_low(bucket + 1) - low) / 2;

		seen += histogram_get(&series->buckets, bucket);
		if (seen >= rank)
			return MIN(MAX(middle, series->min_ns), series->max_ns);
	}
	return series->max_ns;
}

uint64_t series_mean(const struct series *series)
{
	return series->count ? (series->total_ns + series->recursive_ns) / series->count : 0;
}
