/* A band: the typical calls of a series, its tail, or all of them, with their causes and places. */
#pragma once

#include "util/model/why.h"

struct result;

enum band_kind {
	BAND_ALL,
	BAND_TYPICAL,
	BAND_TAIL,
	BAND_KINDS
};

/* For band_add_places(). */
#define BAND_EVERY_PLACE SIZE_MAX

struct band_place {
	const struct place *place; /* it lives as long as the series or the slow call does */
	uint64_t ns;
	bool sampled; /* some of ns is an estimate from samples */
};

/* Zeroed is empty. */
struct band {
	uint64_t count;
	uint64_t total_ns; /* the sum of the causes */
	uint64_t low_ns; /* its calls took from this long */
	uint64_t high_ns; /* to less than this */
	uint64_t slower_ns; /* if it is the calls past the time of --slower; else 0 */
	struct account account;
	VEC(struct band_place) places; /* the most time first. They add up to the causes */
};

/* As JSON and labels spell it. */
const char *band_key(enum band_kind kind);

/* A band without its places, which needs no clearing. slower_ns is the result's. */
struct band band_sums(const struct series *series, enum band_kind kind, uint64_t slower_ns);

/*
 * Gives such a band its places. Within a cause, sampled places share the time that the measured
 * ones leave, by weight, and get at most twice their weight. The bare place of the cause gets the
 * rest, and the time of all places after the first limit.
 */
int band_add_places(struct band *band, const struct series *series, size_t limit);

/* The band of one slow call, with all its places. It needs clearing even after a failure. */
int band_of_call(struct band *band, const struct call_why *why);
void band_clear(struct band *band);

/* { "running": NS, ... } with every cause. */
struct json_t *causes_to_json(const struct account *account);
