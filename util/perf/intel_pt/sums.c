#include "util/perf/intel_pt/sums.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/macros.h"

#define SLOT_BITS SIZE_OR_FUZZED(17, 8)
#define SLOTS ((size_t)1 << SLOT_BITS)
#define MAX_SUMS (SLOTS / 2)
#define MAX_CHAIN_ENTRIES SIZE_OR_FUZZED((size_t)1 << 20, 2048)

int sums_init(struct sums *sums, struct decoding *decoding)
{
	*sums = (struct sums){
		.decoding = decoding,
		.slots = calloc(SLOTS, sizeof(*sums->slots)),
		.items = malloc(MAX_SUMS * sizeof(*sums->items)),
		.chains =
			malloc((decoding->chain_depth ? MAX_CHAIN_ENTRIES : 1) * sizeof(uint64_t)),
	};
	if (!sums->slots || !sums->items || !sums->chains)
		return fail_nomem();
	return 0;
}

void sums_clear(struct sums *sums)
{
	free(sums->slots);
	free(sums->items);
	free(sums->chains);
	*sums = (struct sums){};
}

/* The slot that holds key, or the empty one that would. */
static uint32_t *slot_for(const struct sums *sums, const struct sum_key *key)
{
	uint64_t mixed = key->ip + (key->scope << 24) + (key->interval << 40) + key->path;
	size_t i = mixed * HASH_SPREAD >> (64 - SLOT_BITS);

	while (sums->slots[i] &&
	       memcmp(&sums->items[sums->slots[i] - 1].key, key, sizeof(*key)) != 0)
		i = (i + 1) % SLOTS;
	return &sums->slots[i];
}

struct sum *sums_find(const struct sums *sums, const struct sum_key *key)
{
	uint32_t index = *slot_for(sums, key);

	return index ? &sums->items[index - 1] : NULL;
}

int sums_add(struct sums *sums, const struct sum *first, const struct traced_calls *calls)
{
	unsigned int depth = sums->decoding->chain_depth;

	if (sums->count == MAX_SUMS || sums->chains_used + depth > MAX_CHAIN_ENTRIES) {
		int err = sums_flush(sums);

		if (err)
			return err;
	}

	struct sum *sum = &sums->items[sums->count++];

	*sum = *first;
	sum->chain_at = sums->chains_used;
	sum->chain_length = 0;
	if (calls)
		sum->chain_length =
			calls_chain(calls, sum->key.ip, depth, sums->chains + sum->chain_at);
	sums->chains_used += sum->chain_length;
	*slot_for(sums, &sum->key) = sums->count;
	return 0;
}

static int deliver(const struct sums *sums, const struct sum *sum, enum synthesised event)
{
	struct sample_sink *sink = sums->decoding->sink;
	struct sample sample = {
		.time = sum->time,
		.ip = sum->key.ip,
		.count = sum->events[event].count,
		.period = sum->events[event].period,
		.chain = sum->chain_length ? sums->chains + sum->chain_at : NULL,
		.depth = sum->chain_length,
		.event = sums->decoding->events[event],
		.pid = sum->pid,
		.tid = sum->tid,
		.cpu = sum->cpu,
		.mode = PERF_RECORD_MISC_USER,
	};

	if (!sample.count)
		return 0;
	return sink->add(sink, &sample);
}

int sums_flush(struct sums *sums)
{
	int err = 0;

	pthread_mutex_lock(&sums->decoding->lock);
	for (size_t i = 0; !err && i < sums->count; i++) {
		err = deliver(sums, &sums->items[i], SYNTHESISED_CYCLES);
		if (!err)
			err = deliver(sums, &sums->items[i], SYNTHESISED_INSTRUCTIONS);
	}
	pthread_mutex_unlock(&sums->decoding->lock);
	memset(sums->slots, 0, SLOTS * sizeof(*sums->slots));
	sums->count = sums->chains_used = 0;
	return err;
}
