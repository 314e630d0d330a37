#include "util/model/why.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/model/series.h"

#define WHY_BUCKETS (2 * WHY_PAST)

/* When the memory of all places is used up, a series with fewer than these has none to give. */
#define PLACES_WORTH_PRUNING (WHY_PLACES_MAX / 64)

void account_add(struct account *into, const struct account *from)
{
	for (enum cause cause = 0; cause < CAUSES; cause++)
		into->ns[cause] += from->ns[cause];
	into->faults += from->faults;
}

uint64_t account_total(const struct account *account)
{
	uint64_t total = 0;

	for (enum cause cause = 0; cause < CAUSES; cause++)
		total += account->ns[cause];
	return total;
}

static unsigned int rank_of(unsigned int bucket)
{
	return bucket % WHY_PAST * 2 + bucket / WHY_PAST;
}

/* Where the bucket is, or belongs. */
static size_t bucket_position(const struct why *why, unsigned int bucket)
{
	size_t low = 0, high = why->buckets.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (rank_of(why->buckets.items[middle].bucket) < rank_of(bucket))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int why_add_bucket(struct why *why, const struct why_bucket *calls)
{
	size_t position = bucket_position(why, calls->bucket), count = why->buckets.count;
	struct why_bucket *at;

	if (position < count && why->buckets.items[position].bucket == calls->bucket) {
		at = &why->buckets.items[position];
		at->count += calls->count;
		account_add(&at->account, &calls->account);
		return 0;
	}
	if (!vec_add(&why->buckets))
		return -ENOMEM;
	at = &why->buckets.items[position];
	memmove(at + 1, at, (count - position) * sizeof(*at));
	*at = *calls;
	return 0;
}

static int check_bucket(unsigned int bucket)
{
	if (bucket >= WHY_BUCKETS || bucket % WHY_PAST >= BUCKET_COUNT)
		return fail(ERANGE, "there is no bucket %u", bucket);
	return 0;
}

int why_add_calls(struct series *series, unsigned int bucket, uint64_t count,
		  const struct account *account)
{
	int err = check_bucket(bucket);

	if (err)
		return err;
	return why_add_bucket(&series->why, &(struct why_bucket){ bucket, count, *account });
}

static uint64_t key_of(const struct place *place, unsigned int bucket)
{
	return place_serial(place) * WHY_BUCKETS + bucket;
}

static struct place_time *find_time(const struct why *why, const struct place *place,
				    unsigned int bucket)
{
	uintptr_t position = (uintptr_t)map_get(&why->positions, key_of(place, bucket));

	return position ? &why->places.items[position - 1] : NULL;
}

/* Whatever the limits say. */
static int add_time(struct why *why, const struct place_time *time)
{
	struct place_time *known = find_time(why, time->place, time->bucket);

	if (known) {
		known->ns += time->ns;
		known->weight += time->weight;
		return 0;
	}
	if (vec_push(&why->places, *time))
		return -ENOMEM;
	place_hold(time->place);
	why->bare_places += place_is_bare(time->place);
	return map_put(&why->positions, key_of(time->place, time->bucket),
		       (void *)why->places.count);
}

static void release_places(place_time_list *places)
{
	vec_for_each(time, places)
		place_release(time->place);
	vec_free(places);
}

static double share_of_bucket(const struct place_time *time, const double *totals)
{
	return ((double)time->ns + time->weight) / (totals[time->bucket] + 1);
}

static int largest_share_first(const void *a, const void *b, void *totals)
{
	return COMPARE(share_of_bucket(b, totals), share_of_bucket(a, totals));
}

/*
 * Keeps the half that have the largest shares of their buckets. That spares the places of the rare
 * slow calls, however many the common ones bring.
 */
static int prune(struct why *why)
{
	autofree double *totals = calloc(WHY_BUCKETS, sizeof(*totals));
	scoped(release_places) place_time_list old = {};
	size_t room = (why->places.count - why->bare_places) / 2;

	if (!totals)
		return fail_nomem();
	old = why->places;
	why->places = (place_time_list){};
	why->bare_places = 0;
	map_clear(&why->positions, NULL);
	vec_for_each(time, &old)
		totals[time->bucket] += (double)time->ns + time->weight;
	qsort_r(old.items, old.count, sizeof(*old.items), largest_share_first, totals);
	for (size_t i = 0; i < old.count; i++) {
		struct place_time time = old.items[i];

		if (why->places.count - why->bare_places >= room)
			time.place = place_bare(time.place->cause);
		if (add_time(why, &time))
			return -ENOMEM;
	}
	return 0;
}

/* time->place need not be a kept one. */
static int add_within_limits(struct why *why, struct place_time time)
{
	const struct place *kept = place_find(time.place);
	size_t limit = places_are_full() ? PLACES_WORTH_PRUNING : WHY_PLACES_MAX;
	int err;

	if (kept && find_time(why, kept, time.bucket)) {
		time.place = kept;
		return add_time(why, &time);
	}
	/* Bare places cannot be given up, so they do not count: a bucket may have one per cause. */
	if (why->places.count >= limit + why->bare_places && prune(why))
		return -ENOMEM;
	time.place = places_are_full() ? place_bare(time.place->cause) : place_keep(time.place);
	if (!time.place)
		return -ENOMEM;
	err = add_time(why, &time);
	place_release(time.place);
	return err;
}

static struct place_time time_at(const struct place *place, unsigned int bucket, uint64_t ns)
{
	return (struct place_time){ .place = place,
				    .ns = place->sampled ? 0 : ns,
				    .weight = place->sampled ? ns : 0,
				    .bucket = bucket };
}

int why_add_place(struct series *series, unsigned int bucket, const struct place *place,
		  uint64_t ns)
{
	int err = check_bucket(bucket);

	if (err)
		return err;
	return add_within_limits(&series->why, time_at(place, bucket, ns));
}

int why_merge(struct why *into, const struct why *from)
{
	vec_for_each(calls, &from->buckets) {
		if (why_add_bucket(into, calls))
			return -ENOMEM;
	}
	vec_for_each(time, &from->places) {
		if (add_within_limits(into, *time))
			return -ENOMEM;
	}
	return 0;
}

void why_clear(struct why *why)
{
	vec_free(&why->buckets);
	release_places(&why->places);
	map_clear(&why->positions, NULL);
	why->bare_places = 0;
}

/* A place may stand in the list more than once. A band adds those up. */
int call_why_add_place(struct call_why *why, const struct place *place, uint64_t ns)
{
	struct place_time time = time_at(place, 0, ns);

	time.place = place_keep(place);
	if (!time.place)
		return -ENOMEM;
	if (vec_push(&why->places, time) == 0)
		return 0;
	place_release(time.place);
	return -ENOMEM;
}

int call_why_copy(struct call_why *into, const struct call_why *from)
{
	*into = (struct call_why){ .account = from->account };
	vec_for_each(time, &from->places) {
		if (vec_push(&into->places, *time))
			return -ENOMEM;
		place_hold(time->place);
	}
	return 0;
}

void call_why_clear(struct call_why *why)
{
	release_places(&why->places);
	*why = (struct call_why){};
}
