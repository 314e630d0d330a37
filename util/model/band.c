#include "util/model/band.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/model/series.h"

typedef unsigned __int128 wide;

/* Splits an amount in proportion to weights. The parts add up to it exactly. */
struct splitter {
	uint64_t amount;
	wide weight; /* of the parts that are still to come */
};

static uint64_t split_off(struct splitter *splitter, wide weight)
{
	uint64_t part = splitter->amount;

	if (!weight)
		return 0;
	if (weight < splitter->weight)
		part = (wide)splitter->amount * weight / splitter->weight;
	splitter->amount -= part;
	splitter->weight -= weight;
	return part;
}

const char *band_key(enum band_kind kind)
{
	static const char *const keys[BAND_KINDS] = { "all", "typical", "tail" };

	return keys[kind];
}

/* Goes up through the buckets of a series that have calls. */
struct bucket_walk {
	const struct series *series;
	size_t position; /* in why.buckets */
	unsigned int next;
	/* The rest is of the present bucket. */
	unsigned int bucket;
	uint64_t count;
	uint64_t unaccounted; /* the calls that only ran, and have no sums */
	const struct why_bucket *sums;
	size_t sum_count; /* at most two: without WHY_PAST, and with it */
};

static bool next_bucket(struct bucket_walk *walk)
{
	const struct series *series = walk->series;
	const struct why_bucket *sums = series->why.buckets.items;
	size_t end = series->why.buckets.count;
	uint64_t accounted = 0;

	walk->bucket = histogram_next(&series->buckets, walk->next);
	if (walk->position < end)
		walk->bucket = MIN(walk->bucket, sums[walk->position].bucket % WHY_PAST);
	if (walk->bucket >= BUCKET_COUNT)
		return false;
	walk->sums = walk->position < end ? &sums[walk->position] : NULL;
	walk->sum_count = 0;
	while (walk->position < end && sums[walk->position].bucket % WHY_PAST == walk->bucket) {
		accounted += sums[walk->position++].count;
		walk->sum_count++;
	}
	walk->count = MAX(histogram_get(&series->buckets, walk->bucket), accounted);
	walk->unaccounted = walk->count - accounted;
	walk->next = walk->bucket + 1;
	return true;
}

#define for_each_bucket(walk, series_) \
	for (struct bucket_walk walk = { .series = (series_) }; next_bucket(&(walk));)

/*
 * The series' total says how long the calls without sums took together. Each gets its bucket's
 * lowest time, and they share the rest by their buckets' widths. So none leaves its bucket.
 */
struct unaccounted_time {
	struct splitter lows;
	struct splitter rest;
};

static wide weight_of_low(const struct bucket_walk *walk)
{
	return (wide)walk->unaccounted * bucket_low(walk->bucket);
}

static wide weight_of_width(const struct bucket_walk *walk)
{
	return (wide)walk->unaccounted * (bucket_low(walk->bucket + 1) - bucket_low(walk->bucket));
}

static struct unaccounted_time unaccounted_time(const struct series *series)
{
	struct unaccounted_time time = {};
	uint64_t ns = series->total_ns;

	vec_for_each(sums, &series->why.buckets)
		ns -= MIN(ns, account_total(&sums->account));
	for_each_bucket(walk, series) {
		time.lows.weight += weight_of_low(&walk);
		time.rest.weight += weight_of_width(&walk);
	}
	time.lows.amount = MIN(ns, time.lows.weight);
	time.rest.amount = ns - time.lows.amount;
	return time;
}

/* Whether a bucket belongs to a band, given the calls below it and those of the whole series. */
static bool in_share(enum band_kind kind, uint64_t below, uint64_t count, uint64_t all)
{
	uint64_t above = all - below - count;

	if (kind == BAND_TYPICAL)
		return (wide)below * 2 < all;
	if (kind == BAND_TAIL)
		return (wide)above * 100 < all;
	return true;
}

/* Only the bucket that the time of --slower falls in needs WHY_PAST to tell. */
static bool is_past(unsigned int bucket, uint64_t slower_ns)
{
	return bucket >= WHY_PAST || bucket_low(bucket) >= slower_ns;
}

static void add_bucket(struct band *band, const struct bucket_walk *walk, uint64_t unaccounted_ns)
{
	uint64_t before = band->count;

	if (is_past(walk->bucket, band->slower_ns)) {
		band->count += walk->unaccounted;
		band->account.ns[CAUSE_RUNNING] += unaccounted_ns;
	}
	for (size_t i = 0; i < walk->sum_count; i++) {
		if (!is_past(walk->sums[i].bucket, band->slower_ns))
			continue;
		band->count += walk->sums[i].count;
		account_add(&band->account, &walk->sums[i].account);
	}
	if (band->count == before)
		return;
	if (!before)
		band->low_ns = MAX(bucket_low(walk->bucket), band->slower_ns);
	band->high_ns = bucket_low(walk->bucket + 1);
}

struct band band_sums(const struct series *series, enum band_kind kind, uint64_t slower_ns)
{
	struct band band = { .slower_ns = kind == BAND_TAIL ? slower_ns : 0 };
	struct unaccounted_time unaccounted = unaccounted_time(series);
	uint64_t all = 0, below = 0;

	for_each_bucket(walk, series)
		all += walk.count;
	for_each_bucket(walk, series) {
		uint64_t unaccounted_ns = split_off(&unaccounted.lows, weight_of_low(&walk)) +
					  split_off(&unaccounted.rest, weight_of_width(&walk));

		if (band.slower_ns || in_share(kind, below, walk.count, all))
			add_bucket(&band, &walk, unaccounted_ns);
		below += walk.count;
	}
	band.total_ns = account_total(&band.account);
	return band;
}

static bool has_bucket(const struct band *band, unsigned int bucket)
{
	return bucket_low(bucket % WHY_PAST + 1) > band->low_ns &&
	       bucket_low(bucket % WHY_PAST) < band->high_ns && is_past(bucket, band->slower_ns);
}

static int earliest_place_first(const void *left, const void *right)
{
	const struct place_time *a = left, *b = right;

	return COMPARE(place_serial(a->place), place_serial(b->place));
}

static void add_up_equal_places(place_time_list *times)
{
	size_t count = 0;

	vec_sort(times, earliest_place_first);
	vec_for_each(time, times) {
		if (count && times->items[count - 1].place == time->place) {
			times->items[count - 1].ns += time->ns;
			times->items[count - 1].weight += time->weight;
		} else {
			times->items[count++] = *time;
		}
	}
	times->count = count;
}

/* Adds the places of one cause, but for the bare one. */
static int share_cause(struct band *band, const place_time_list *times, enum cause cause)
{
	struct splitter measured = {}, sampled = {};
	uint64_t ns = band->account.ns[cause];

	vec_for_each(time, times) {
		if (time->place->cause == cause) {
			measured.weight += time->ns;
			sampled.weight += time->weight;
		}
	}
	/* Places may be ahead of the sums, when an interval ends between the two. */
	measured.amount = MIN(measured.weight, ns);
	sampled.amount = MIN(2 * sampled.weight, ns - measured.amount);
	vec_for_each(time, times) {
		struct band_place place = { time->place };
		uint64_t estimate;

		if (time->place->cause != cause)
			continue;
		estimate = split_off(&sampled, time->weight);
		place.ns = split_off(&measured, time->ns) + estimate;
		place.sampled = estimate > 0;
		if (place.ns && !place_is_bare(place.place) && vec_push(&band->places, place))
			return -ENOMEM;
	}
	return 0;
}

static int most_time_first(const void *left, const void *right)
{
	const struct band_place *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(place_serial(a->place), place_serial(b->place));
}

static int add_bare_places(struct band *band)
{
	struct account left = band->account;

	vec_for_each(place, &band->places)
		left.ns[place->place->cause] -= place->ns;
	for (enum cause cause = 0; cause < CAUSES; cause++) {
		struct band_place bare = { place_bare(cause), left.ns[cause] };

		if (bare.ns && vec_push(&band->places, bare))
			return -ENOMEM;
	}
	return 0;
}

static int share_causes(struct band *band, place_time_list *times, size_t limit)
{
	add_up_equal_places(times);
	for (enum cause cause = 0; cause < CAUSES; cause++) {
		if (share_cause(band, times, cause))
			return -ENOMEM;
	}
	vec_sort(&band->places, most_time_first);
	band->places.count = MIN(band->places.count, limit);
	if (add_bare_places(band))
		return -ENOMEM;
	vec_sort(&band->places, most_time_first);
	return 0;
}

int band_add_places(struct band *band, const struct series *series, size_t limit)
{
	autovec place_time_list times = {};

	vec_for_each(time, &series->why.places) {
		if (has_bucket(band, time->bucket) && vec_push(&times, *time))
			return -ENOMEM;
	}
	return share_causes(band, &times, limit);
}

int band_of_call(struct band *band, const struct call_why *why)
{
	autovec place_time_list times = {};

	*band = (struct band){ .count = 1,
			       .total_ns = account_total(&why->account),
			       .account = why->account };
	vec_for_each(time, &why->places) {
		if (vec_push(&times, *time))
			return -ENOMEM;
	}
	return share_causes(band, &times, BAND_EVERY_PLACE);
}

void band_clear(struct band *band)
{
	vec_free(&band->places);
	*band = (struct band){};
}
