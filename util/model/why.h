/*
 * What --why measured: the causes and places of a series' calls, for each bucket of its histogram,
 * and those of one slow call. It holds only sums, so merging is exact. band.h draws conclusions.
 */
#pragma once

#include "util/base/map.h"
#include "util/model/place.h"
#include "util/model/shared.h"

struct json_reader;
struct json_t;
struct series;

/* Added to a bucket's number, for those of its calls that are past the time of --slower. */
#define WHY_PAST 4096U

_Static_assert(BUCKET_COUNT <= WHY_PAST, "a bucket's number leaves room for WHY_PAST");

/*
 * The pairs of a bucket and a place that one series keeps. When they or PLACES_MEMORY_MAX run out,
 * the half that matter least to their buckets give their time to the bare places.
 */
#define WHY_PLACES_MAX 65536

/* The calls of one bucket that were accounted for one by one. */
struct why_bucket {
	unsigned int bucket; /* with WHY_PAST or without */
	uint64_t count;
	struct account account;
};

/* The time that some calls spent at one place. */
struct place_time {
	const struct place *place; /* kept */
	uint64_t ns; /* measured */
	uint64_t weight; /* sampled */
	unsigned int bucket; /* in a series */
};

typedef VEC(struct place_time) place_time_list;

/* Zeroed is empty. */
struct why {
	VEC(struct why_bucket) buckets; /* ascending, and WHY_PAST after the same bucket without */
	place_time_list places; /* each holds a reference */
	size_t bare_places; /* among them */
	struct map positions; /* place and bucket -> position in places + 1 */
};

/*
 * Adds the exact sums of count calls of one bucket, which the series' histogram counts as well.
 * Calls that are never added in this way are taken to be short ones that only ran.
 */
int why_add_calls(struct series *series, unsigned int bucket, uint64_t count,
		  const struct account *account);

/*
 * Says where some of that bucket's time went, before or after why_add_calls(). The place is copied.
 * If it is sampled, ns is a weight: the time that one sample stands for.
 */
int why_add_place(struct series *series, unsigned int bucket, const struct place *place,
		  uint64_t ns);

int why_merge(struct why *into, const struct why *from);
void why_clear(struct why *why);

/* For readers of stored results. */
int why_add_bucket(struct why *why, const struct why_bucket *calls);

void account_add(struct account *into, const struct account *from);
uint64_t account_total(const struct account *account);

/* One slow call's own. Fill in the account, then add places. Zeroed is empty, as without --why. */
struct call_why {
	struct account account;
	place_time_list places; /* each holds a reference */
};

static inline bool call_why_is_known(const struct call_why *why)
{
	return account_total(&why->account) > 0;
}

/* As why_add_place(). */
int call_why_add_place(struct call_why *why, const struct place *place, uint64_t ns);

/* into is empty, and needs clearing even after a failure. */
int call_why_copy(struct call_why *into, const struct call_why *from);
void call_why_clear(struct call_why *why);

/* Puts "causes", "faults" and "places" into a slow call's object, if they are known. */
void call_why_to_json(struct json_t **object, const struct call_why *why);
void call_why_from_json(struct json_reader *reader, struct call_why *why);
