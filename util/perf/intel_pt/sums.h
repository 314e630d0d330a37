/*
 * Merges like samples, so that the sink's work follows the size of the code and not the length of
 * the trace. The table has a fixed limit, and is handed to the sink whenever it is full.
 */
#pragma once

#include "util/perf/intel_pt/calls.h"
#include "util/perf/intel_pt/decoding.h"

struct sum_key {
	uint64_t ip;
	uint64_t scope; /* stands for a task under one name, on one CPU, in one mapping */
	uint64_t path;
	uint64_t interval;
};

struct sum {
	struct sum_key key;
	struct {
		uint64_t count, period;
	} events[SYNTHESISED_EVENTS];
	uint64_t time;
	int32_t pid, tid, cpu;
	uint32_t chain_at, chain_length;
};

struct sums {
	struct decoding *decoding;
	uint32_t *slots; /* a hash table of indexes into items, plus 1 */
	struct sum *items;
	size_t count;
	uint64_t *chains;
	size_t chains_used;
};

int sums_init(struct sums *sums, struct decoding *decoding);
void sums_clear(struct sums *sums);

/* The sum for key, or NULL. */
struct sum *sums_find(const struct sums *sums, const struct sum_key *key);

/* Adds a copy of first, with the chain of calls unless that is NULL. */
int sums_add(struct sums *sums, const struct sum *first, const struct traced_calls *calls);

/* Hands everything to the sink. */
int sums_flush(struct sums *sums);
