#include "util/perf/report/overhead.h"

#include <string.h>

#include "util/base/error.h"

_Static_assert(sizeof(struct row_key) % sizeof(uint64_t) == 0, "keys are hashed by the word");

uint64_t row_key_hash(const struct row_key *key)
{
	uint64_t words[sizeof(*key) / sizeof(uint64_t)], hash = 0;

	memcpy(words, key, sizeof(*key));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = hash_mix(hash, words[i]);
	return hash;
}

/* Keys with one hash take consecutive slots. If there is no row, *slot is where it belongs. */
static struct row *find(const struct overhead *table, const struct row_key *key, uint64_t *slot)
{
	struct row *row;

	for (*slot = row_key_hash(key); (row = map_get(&table->rows, *slot)); ++*slot) {
		if (memcmp(&row->key, key, sizeof(*key)) == 0)
			break;
	}
	return row;
}

const struct row *overhead_find(const struct overhead *table, const struct row_key *key)
{
	uint64_t slot;

	return find(table, key, &slot);
}

struct row *overhead_reach(struct overhead *table, const struct row *row)
{
	uint64_t slot;
	struct row *sum = find(table, &row->key, &slot);

	if (sum)
		return sum;
	sum = map_add_zeroed(&table->rows, slot, sizeof(*sum));
	if (!sum)
		return NULL;
	*sum = (struct row){ .key = row->key, .task_name = row->task_name, .level = row->level };
	return sum;
}

int overhead_add(struct overhead *table, const struct row *row)
{
	struct row *sum = overhead_reach(table, row);

	if (!sum)
		return -ENOMEM;
	sum->samples += row->samples;
	sum->period += row->period;
	sum->task_name = row->task_name;
	return 0;
}

static void row_destroy(void *item)
{
	struct row *row = item;

	if (row->graph)
		calltree_clear(row->graph);
	free(row->graph);
	free(row);
}

void overhead_clear(struct overhead *table)
{
	map_clear(&table->rows, row_destroy);
}

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

int row_compare(const void *left, const void *right)
{
	const struct row *x = *(const struct row *const *)left;
	const struct row *y = *(const struct row *const *)right;
	const struct row_key *a = &x->key, *b = &y->key;
	int order = COMPARE(y->children, x->children);

	if (!order)
		order = COMPARE(y->depth, x->depth);
	if (!order)
		order = COMPARE(y->period, x->period);
	if (!order)
		order = compare_names(a->comm, b->comm);
	if (!order)
		order = COMPARE(a->tid, b->tid);
	if (!order)
		order = compare_names(a->dso, b->dso);
	if (!order)
		order = compare_names(a->sym, b->sym);
	if (!order)
		order = COMPARE(a->address, b->address);
	if (!order)
		order = COMPARE(a->within, b->within);
	if (order)
		return order;
	return COMPARE(a->socket, b->socket) ?: COMPARE(a->cpu, b->cpu);
}
