#include "util/bpf/drain.h"

#include <string.h>

#include "util/base/error.h"
#include "util/bpf/support.h"
#include "util/model/series.h"

#define BATCH_SIZE 512

/* Returns how many calls were in the buckets, or a negative errno. */
static int64_t add_buckets(struct series *series, uint32_t first, const __u64 *counts, size_t size)
{
	int64_t calls = 0;

	for (size_t i = 0; i < size; i++) {
		if (counts[i] && histogram_add(&series->buckets, first + i, counts[i]))
			return -ENOMEM;
		calls += counts[i];
	}
	return calls;
}

static int add_rows(const struct ledger *ledger, struct series *series, uint32_t first,
		    const __u64 *counts, size_t size)
{
	const struct linear_scale *linear = &ledger->object->settings.linear;

	for (size_t i = 0; i < size && first + i < linear->rows; i++) {
		if (counts[i] && series_add_to_row(series, linear, first + i, counts[i]))
			return -ENOMEM;
	}
	return 0;
}

static int add_dense(struct ledger *ledger, uint32_t site, const struct dense_tally *tally)
{
	struct account *account = ledger_find(ledger, site_probe_index(ledger->object, site), NULL);
	int64_t timed =
		account ? add_buckets(&account->series, 0, tally->buckets, DENSE_BUCKETS) : -ENOMEM;

	if (timed < 0)
		return timed;
	account_add(account, &tally->counts, timed);
	return add_rows(ledger, &account->series, 0, tally->rows, LINEAR_ROWS_MAX);
}

static int drain_dense(struct ledger *ledger, uint32_t generation, bool reuse)
{
	const struct latency_object *object = ledger->object;
	autofree struct dense_tally *tallies = calloc(object->cpus, sizeof(*tallies));
	int map = bpf_map__fd(object->skeleton->maps.dense);

	if (!tallies)
		return fail_nomem();
	for (uint32_t site = 0; site < object->settings.sites; site++) {
		int err =
			support_take_element(map, generation * object->settings.sites + site,
					     tallies, reuse ? object->cpus * sizeof(*tallies) : 0);

		for (uint32_t cpu = 0; !err && cpu < object->cpus; cpu++)
			err = add_dense(ledger, site, &tallies[cpu]);
		if (err)
			return err;
	}
	return 0;
}

static int add_sparse(struct ledger *ledger, const struct sparse_key *key,
		      const struct sparse_tally *tally)
{
	struct account *account =
		ledger_find(ledger, site_probe_index(ledger->object, key->site), &key->group);
	int64_t timed = 0;

	if (!account || account_name(account, tally->comm, tally->named_ns))
		return -ENOMEM;
	if (key->chunk < CHUNK_FIRST_ROWS)
		timed = add_buckets(&account->series, key->chunk * CHUNK_SIZE, tally->values,
				    CHUNK_SIZE);
	else if (key->chunk < CHUNK_COUNTS)
		timed = add_rows(ledger, &account->series,
				 (key->chunk - CHUNK_FIRST_ROWS) * CHUNK_SIZE, tally->values,
				 CHUNK_SIZE);
	if (timed < 0)
		return timed;
	account_add(account, &tally->counts, timed);
	return 0;
}

static int drain_unfiled(struct ledger *ledger)
{
	const struct latency_object *object = ledger->object;

	for (uint32_t site = 0; site < object->settings.sites; site++) {
		uint64_t calls = __atomic_exchange_n(&object->skeleton->bss->unfiled_calls[site], 0,
						     __ATOMIC_RELAXED);
		struct account *account;

		if (!calls)
			continue;
		account = ledger_find(ledger, site_probe_index(object, site), NULL);
		if (!account)
			return -ENOMEM;
		account->series.missed += calls;
	}
	return 0;
}

static int drain_sparse(struct ledger *ledger, uint32_t generation)
{
	const struct latency_bpf *skeleton = ledger->object->skeleton;
	int map = bpf_map__fd(generation ? skeleton->maps.sparse_1 : skeleton->maps.sparse_0),
	    end = 0;
	autofree struct sparse_key *keys = calloc(BATCH_SIZE, sizeof(*keys));
	autofree struct sparse_tally *tallies = calloc(BATCH_SIZE, sizeof(*tallies));
	uint32_t position = 0;

	if (!keys || !tallies)
		return fail_nomem();
	while (!end) {
		uint32_t count = BATCH_SIZE;

		end = bpf_map_lookup_and_delete_batch(map, &position, &position, keys, tallies,
						      &count, NULL);
		if (end && end != -ENOENT)
			return support_fail(end, "read the histograms");
		for (uint32_t i = 0; i < count; i++) {
			if (add_sparse(ledger, &keys[i], &tallies[i]))
				return -ENOMEM;
		}
	}
	return drain_unfiled(ledger);
}

int drain_tallies(struct ledger *ledger, uint32_t generation, bool reuse)
{
	return ledger->object->settings.sparse ? drain_sparse(ledger, generation)
					       : drain_dense(ledger, generation, reuse);
}

bool drain_is_due(const struct latency_object *object)
{
	return __atomic_load_n(&object->skeleton->bss->sparse_entries, __ATOMIC_RELAXED) >
	       bpf_map__max_entries(object->skeleton->maps.sparse_0) / 8;
}
