/*
 * The slowest calls of each probe. The programs' lists say which they are. The messages bring the
 * same calls sooner, with their user stacks, and are named while their processes are known.
 */
#pragma once

#include "util/bpf/series/series_table.h"
#include "util/bpf/slow/slow_record.h"

struct ranked_call {
	struct slow_record *record;
	bool lacks_message;
	struct slow_call call;
};

/* Slowest first. */
typedef VEC(struct ranked_call) ranking;

struct probe_rankings {
	ranking pending[GENERATIONS]; /* a call of the next interval must not push one out */
	ranking kept;
};

/* Zeroed but for the reader, it is empty. */
struct slowest {
	const struct record_reader *reader;
	VEC(struct probe_rankings) probes;
	uint64_t without_user_stack; /* of the calls that were taken so far */
};

/* In place of a generation, for a call that belongs to the interval that is being taken. */
#define RANKING_OF_INTERVAL GENERATIONS

/* Names and keeps the call, if it is among the slowest of its generation so far. */
int slowest_offer(struct slowest *slowest, const struct recorded_call *recorded,
		  uint32_t generation);

/* As drain_tallies. The generation's messages have been offered. */
int slowest_drain(struct slowest *slowest, uint32_t generation);

/* Moves the calls to the series of their groups. */
int slowest_take(struct slowest *slowest, struct series_table *table);
void slowest_clear(struct slowest *slowest);
