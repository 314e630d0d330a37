/*
 * Deferred call chains. A sample in the kernel may end in a cookie, and its user chain then follows
 * in a record of its own, when the task returns to user mode. This joins the two.
 */
#pragma once

#include "util/perf/data/recording.h"

struct deferred_chain;

/* Zeroed but for sink is empty. */
struct deferred_chains {
	struct sample_sink *sink;
	struct map by_cookie; /* the recent chains */
	struct deferred_chain *oldest, *newest; /* the same, in a list */
	struct map waiting; /* by thread id, the samples whose chain is yet to come */
	VEC(uint64_t) joined;
};

static inline bool sample_is_deferred(const struct sample *sample)
{
	return sample->depth >= 2 && sample->chain[sample->depth - 2] == CONTEXT_USER_DEFERRED;
}

/* Records come in time order, and each before all samples that are later. */
int deferred_chains_add(struct deferred_chains *chains, const struct record *record);
int deferred_chains_add_sample(struct deferred_chains *chains, const struct sample *sample);

/* No chain will come for this thread, or for any: the samples go on with their kernel part. */
int deferred_chains_end_thread(struct deferred_chains *chains, int32_t tid);
int deferred_chains_finish(struct deferred_chains *chains);

/* Promises that no later sample is older than time. */
void deferred_chains_forget(struct deferred_chains *chains, uint64_t time);
void deferred_chains_clear(struct deferred_chains *chains);
