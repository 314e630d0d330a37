/*
 * Time order. A file interleaves the rings of all CPUs, and promises only that nothing after the
 * end of a round is older than anything before the end of the round before it. Records are held
 * that long, and sorted. Samples need no sorting, since the machine remembers its recent past: they
 * are just held until all earlier records have gone ahead, on disk if a round is large.
 */
#pragma once

#include "util/perf/data/recording.h"
#include "util/perf/replay/times.h"

struct order;

struct order_ops {
	int (*record)(struct order *order, const struct record *record);
	int (*sample)(struct order *order, const struct sample *sample);
	/* No later sample is older than time. */
	void (*passed)(struct order *order, uint64_t time);
};

struct sample_batch {
	char *bytes;
	size_t used;
	int spill; /* or -1 */
	VEC(size_t) spilled; /* the size of each piece in it */
};

struct held_record {
	struct record record; /* its header is a malloc'ed copy */
	uint64_t serial;
};

struct order {
	const struct order_ops *ops;
	VEC(struct held_record) records;
	uint64_t serial;
	struct sample_batch older, newer; /* the last round's, and this one's */
	struct sample_batch postponed;
	struct time_judge times;
	uint64_t latest; /* the highest time so far */
	uint64_t limit, last_limit; /* latest, at the end of the last round and of the one before */
};

#define ORDER_INIT(operations)                                                                   \
	{                                                                                        \
		.ops = (operations), .older.spill = -1, .newer.spill = -1, .postponed.spill = -1 \
	}

/* What has no time is passed on at once. */
int order_add_record(struct order *order, const struct record *record);
int order_add_sample(struct order *order, const struct sample *sample);

/* Takes back a sample that has been passed on. order_resume passes those on again. */
int order_postpone(struct order *order, const struct sample *sample);
int order_resume(struct order *order);

int order_end_round(struct order *order);

/* Passes on all that is held. */
int order_finish(struct order *order);
void order_clear(struct order *order);
