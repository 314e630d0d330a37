/* Counter readings, summed per event and socket, and spread over intervals of time. */
#pragma once

#include "util/base/map.h"
#include "util/base/vec.h"

/* The increase of one counter since its last reading. */
struct reading {
	uint32_t event;
	int32_t socket;
	uint64_t stream; /* tells the counter from the event's others */
	uint64_t time; /* since the first interval began */
	uint64_t value, enabled_ns, running_ns;
};

/*
 * A counter's share of one interval. A reading that spans many intervals only sets a step where its
 * rate starts and where it stops; counter_sums_finish() adds the steps into the values.
 */
struct counter_slice {
	double value;
	double step; /* what each interval from this one on gets more than the one before */
};

struct counter_total {
	uint32_t event;
	int32_t socket;
	uint64_t readings;
	uint64_t value; /* an estimate if running_ns is less than enabled_ns */
	uint64_t enabled_ns, running_ns;
	uint64_t from, until; /* the time that the readings cover */
	VEC(struct counter_slice) slices;
};

/* Zeroed is empty. */
struct counter_sums {
	uint64_t interval_ns; /* or 0 */
	struct map streams;
	struct map by_event_and_socket;
	size_t slices; /* of all totals */
	VEC(struct counter_total *) totals; /* once finished: by socket, then by event */
};

/* The readings of one counter come in order. */
int counter_sums_add(struct counter_sums *sums, const struct reading *reading);
void counter_sums_finish(struct counter_sums *sums);
void counter_sums_clear(struct counter_sums *sums);

/* Per second, over the part of an interval that the readings cover. Negative if they cover none. */
double counter_sums_rate(const struct counter_sums *sums, const struct counter_total *total,
			 uint64_t interval);
