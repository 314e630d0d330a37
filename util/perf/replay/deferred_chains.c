#include "util/perf/replay/deferred_chains.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/scope.h"

/* A task can be sampled again between writing its chain and reaching user mode. */
#define LINGER_NS NS_PER_SEC

struct deferred_chain {
	struct deferred_chain *next;
	uint64_t cookie, time;
	uint32_t depth;
	uint64_t addresses[];
};

/* The samples of one stay in the kernel. Each owns its chain. */
struct waiting_samples {
	uint64_t cookie;
	VEC(struct sample) samples;
};

static void waiting_destroy(void *value)
{
	struct waiting_samples *waiting = value;

	vec_for_each(sample, &waiting->samples)
		free((void *)sample->chain);
	vec_free(&waiting->samples);
	free(waiting);
}

DEFINE_GUARD(waiting_destroy, struct waiting_samples *)

/* chain is NULL if it was lost. */
static int pass_on(struct deferred_chains *chains, const struct sample *sample,
		   const struct deferred_chain *chain)
{
	struct sample whole = *sample;
	int err = 0;

	chains->joined.count = 0;
	for (uint32_t i = 0; !err && i < sample->depth - 2; i++)
		err = vec_push(&chains->joined, sample->chain[i]);
	if (!err && chain)
		err = vec_push(&chains->joined, PERF_CONTEXT_USER);
	for (uint32_t i = 0; !err && chain && i < chain->depth; i++)
		err = vec_push(&chains->joined, chain->addresses[i]);
	if (err)
		return err;
	whole.chain = chains->joined.items;
	whole.depth = chains->joined.count;
	return chains->sink->add(chains->sink, &whole);
}

static int pass_all(struct deferred_chains *chains, const struct waiting_samples *waiting)
{
	const struct deferred_chain *chain = map_get(&chains->by_cookie, waiting->cookie);
	int err = 0;

	for (size_t i = 0; !err && i < waiting->samples.count; i++)
		err = pass_on(chains, &waiting->samples.items[i], chain);
	return err;
}

int deferred_chains_end_thread(struct deferred_chains *chains, int32_t tid)
{
	guarded(waiting_destroy) struct waiting_samples *waiting =
		map_remove(&chains->waiting, (uint32_t)tid);

	return waiting ? pass_all(chains, waiting) : 0;
}

int deferred_chains_add(struct deferred_chains *chains, const struct record *record)
{
	uint64_t cookie = ((const struct record_deferred_chain *)record->header)->cookie;
	const struct sample *found = &record->sample;
	size_t size = found->depth * sizeof(*found->chain);
	struct deferred_chain *chain;

	/* Each event that asked for chains gets a copy. */
	if (map_get(&chains->by_cookie, cookie))
		return 0;
	chain = malloc(sizeof(*chain) + size);
	if (!chain || map_put(&chains->by_cookie, cookie, chain)) {
		free(chain);
		return fail_nomem();
	}
	*chain = (struct deferred_chain){ NULL, cookie, found->time, found->depth };
	if (size)
		memcpy(chain->addresses, found->chain, size);
	if (chains->oldest)
		chains->newest->next = chain;
	else
		chains->oldest = chain;
	chains->newest = chain;
	return deferred_chains_end_thread(chains, found->tid);
}

static int keep_waiting(struct deferred_chains *chains, const struct sample *sample,
			uint64_t cookie)
{
	struct waiting_samples *waiting =
		map_get_or_add(&chains->waiting, (uint32_t)sample->tid, sizeof(*waiting));
	size_t size = sample->depth * sizeof(*sample->chain);
	struct sample *kept;
	uint64_t *copy;

	if (!waiting)
		return -ENOMEM;
	waiting->cookie = cookie;
	copy = malloc(size);
	kept = copy ? vec_add(&waiting->samples) : NULL;
	if (!kept) {
		free(copy);
		return fail_nomem();
	}
	*kept = *sample;
	kept->user_words = 0; /* the chain that it waits for takes their place */
	kept->chain = memcpy(copy, sample->chain, size);
	return 0;
}

int deferred_chains_add_sample(struct deferred_chains *chains, const struct sample *sample)
{
	const struct waiting_samples *waiting = map_get(&chains->waiting, (uint32_t)sample->tid);
	uint64_t cookie = sample->chain[sample->depth - 1];
	const struct deferred_chain *chain = map_get(&chains->by_cookie, cookie);

	if (chain)
		return pass_on(chains, sample, chain);
	/* Of two stays in the kernel the earlier is over, so its chain was lost. */
	if (waiting && waiting->cookie != cookie) {
		int err;

		if (sample->time < waiting->samples.items[0].time)
			return pass_on(chains, sample, NULL);
		err = deferred_chains_end_thread(chains, sample->tid);
		if (err)
			return err;
	}
	return keep_waiting(chains, sample, cookie);
}

int deferred_chains_finish(struct deferred_chains *chains)
{
	map_for_each(entry, &chains->waiting) {
		int err = pass_all(chains, entry->value);

		if (err)
			return err;
	}
	map_clear(&chains->waiting, waiting_destroy);
	return 0;
}

void deferred_chains_forget(struct deferred_chains *chains, uint64_t time)
{
	while (chains->oldest && chains->oldest->time < time &&
	       time - chains->oldest->time > LINGER_NS) {
		struct deferred_chain *gone = chains->oldest;

		chains->oldest = gone->next;
		map_remove(&chains->by_cookie, gone->cookie);
		free(gone);
	}
}

void deferred_chains_clear(struct deferred_chains *chains)
{
	map_clear(&chains->by_cookie, free);
	map_clear(&chains->waiting, waiting_destroy);
	vec_free(&chains->joined);
	chains->oldest = NULL;
}
