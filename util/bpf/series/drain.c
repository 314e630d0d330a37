#include "util/bpf/series/drain.h"

#include <string.h>
#include <sys/param.h>

#include "bpf_skel/core/why_shared.h"
#include "util/bpf/object/values.h"

/* Some consecutive cells of one site on one CPU, and the sums of the calls in their buckets. */
struct cells {
	struct site *site;
	uint32_t cpu;
	uint32_t first;
	size_t count;
	const __u64 *values;
	const struct call_sums *sums;
};

static void add_outcome(struct series_row *row, const struct cells *cells, enum cell outcome,
			uint64_t count)
{
	if (outcome == CELL_TASK_ENDED)
		outcome = cells->site->always_returns ? CELL_NO_RETURN : CELL_UNFINISHED;
	switch (outcome) {
	case CELL_NO_ENTRY:
		cells->site->without_entry += count;
		row->series.missed += count;
		break;
	case CELL_NO_RETURN:
		cells->site->without_return += count;
		row->series.missed += count;
		break;
	case CELL_MISSED:
		row->series.missed += count;
		break;
	case CELL_UNFINISHED:
		row->series.unfinished += count;
		break;
	case CELL_SWITCHES:
		row->cpus[cells->cpu].switches += count;
		break;
	default:
		break;
	}
}

static void add_sums(struct series_row *row, const struct cells *cells, uint64_t timed)
{
	const struct call_sums *sums = cells->sums;
	struct series *series = &row->series;

	if (!series->count || ~sums->inverted_min_ns < series->min_ns)
		series->min_ns = ~sums->inverted_min_ns;
	series->max_ns = MAX(series->max_ns, sums->max_ns);
	series->count += timed;
	series->total_ns += sums->total_ns;
	if (!row->cpus)
		return;
	row->cpus[cells->cpu].runs += timed;
	row->cpus[cells->cpu].total_ns += sums->total_ns;
	for (size_t i = 0; i < PROG_METRICS_MAX; i++)
		row->cpus[cells->cpu].counters[i] += sums->counters[i];
}

static int add_to_row(const struct object *object, struct series_row *row,
		      const struct cells *cells)
{
	uint64_t timed = 0;

	for (size_t i = 0; i < cells->count; i++) {
		uint32_t cell = cells->first + i;
		uint64_t count = cells->values[i];
		int err = 0;

		if (!count)
			continue;
		if (cell >= CELL_FIRST_ROW) {
			err = series_add_to_row(&row->series, &object->settings.linear,
						cell - CELL_FIRST_ROW, count);
		} else if (cell >= CELL_FIRST_BUCKET) {
			err = histogram_add(&row->series.buckets, cell - CELL_FIRST_BUCKET, count);
			timed += count;
		} else {
			add_outcome(row, cells, cell, count);
		}
		if (err)
			return err;
	}
	if (timed)
		add_sums(row, cells, timed);
	return 0;
}

static bool has_only_filtered(const struct cells *cells)
{
	for (size_t i = 0; i < cells->count; i++) {
		if (cells->values[i] && cells->first + i != CELL_FILTERED)
			return false;
	}
	return true;
}

/* group is NULL for a dense tally. Sets row to the group's, or to NULL if that got nothing. */
static int add_cells(struct series_table *table, const struct cells *cells,
		     const struct group_id *group, struct series_row **row)
{
	if (!cells->first && cells->values[CELL_FILTERED]) {
		*row = series_table_find_filtered(table, cells->site->probe, group);
		if (!*row)
			return -ENOMEM;
		(*row)->series.filtered += cells->values[CELL_FILTERED];
	}
	*row = NULL;
	if (has_only_filtered(cells))
		return 0;
	*row = series_table_find(table, cells->site->probe, group);
	return *row ? add_to_row(table->object, *row, cells) : -ENOMEM;
}

/* A timed call always shows in the sums, so the buckets need no look. */
static bool is_empty(const struct object *object, const struct dense_tally *tally)
{
	static const __u64 zeros[LINEAR_ROWS_MAX];

	return !tally->sums.inverted_min_ns &&
	       memcmp(tally->cells, zeros, CELL_FIRST_BUCKET * sizeof(*zeros)) == 0 &&
	       memcmp(&tally->cells[CELL_FIRST_ROW], zeros,
		      object->settings.linear.rows * sizeof(*zeros)) == 0;
}

static int drain_dense(struct object *object, uint32_t generation, struct site *site,
		       struct series_table *table)
{
	for (uint32_t cpu = 0; cpu < object->dense_copies; cpu++) {
		size_t index = (size_t)cpu * object->settings.sites + site_number(site);
		struct dense_tally *tally =
			mapped_item(&object->dense, index * GENERATIONS + generation);
		const struct cells cells = { .site = site,
					     .cpu = cpu,
					     .count = CELL_FIRST_ROW + object->settings.linear.rows,
					     .values = tally->cells,
					     .sums = &tally->sums };
		struct series_row *row;

		if (is_empty(object, tally))
			continue;
		if (add_cells(table, &cells, NULL, &row))
			return -ENOMEM;
		memset(tally, 0, object->dense.item_size);
	}
	return 0;
}

/* Under --why, a chunk past the ordinary ones holds the causes of one bucket's calls. */
static int add_causes(struct series_row *row, const struct sparse_tally *entry)
{
	unsigned int bucket = entry->key.chunk - CHUNK_FIRST_CAUSES;
	struct account account = { .faults = entry->cells[CAUSE_CELL_FAULTS] };

	if (entry->key.chunk >= CHUNK_FIRST_SLOWER_CAUSES)
		bucket = entry->key.chunk - CHUNK_FIRST_SLOWER_CAUSES + WHY_PAST;
	memcpy(account.ns, entry->cells, sizeof(account.ns));
	return why_add_calls(&row->series, bucket, entry->cells[CAUSE_CELL_CALLS], &account);
}

static int drain_entry(struct object *object, struct sparse_tally *entry,
		       struct series_table *table)
{
	const struct cells cells = { .site = &object->sites.items[entry->key.site],
				     .cpu = entry->key.cpu,
				     .first = entry->key.chunk * CHUNK_CELLS,
				     .count = CHUNK_CELLS,
				     .values = entry->cells,
				     .sums = &entry->sums };
	struct series_row *row;

	if (entry->key.chunk >= CHUNK_FIRST_CAUSES) {
		row = series_table_find(table, cells.site->probe, &entry->key.group);
		if (!row || add_causes(row, entry))
			return -ENOMEM;
	} else if (add_cells(table, &cells, &entry->key.group, &row)) {
		return -ENOMEM;
	}
	if (row && *entry->comm && series_row_name(row, entry->comm, entry->named_ns))
		return -ENOMEM;
	memset(entry, 0, sizeof(*entry));
	return 0;
}

static int drain_sparse(struct object *object, uint32_t generation, struct series_table *table)
{
	size_t size = (size_t)1 << object->settings.sparse_bits;
	struct sparse_tally *entries = mapped_item(&object->sparse, generation * size);

	if (!object->skeleton->bss->sparse_entries[generation])
		return 0;
	object->skeleton->bss->sparse_entries[generation] = 0;
	for (size_t i = 0; i < size; i++) {
		if (entries[i].key.tag && drain_entry(object, &entries[i], table))
			return -ENOMEM;
	}
	return 0;
}

int drain_tallies(struct object *object, uint32_t generation, struct series_table *table)
{
	if (object->settings.sparse_bits && drain_sparse(object, generation, table))
		return -ENOMEM;
	values_forget(object, generation);
	vec_for_each(site, &object->sites) {
		if (drain_dense(object, generation, site, table))
			return -ENOMEM;
	}
	return 0;
}

bool drain_is_due(const struct object *object, uint32_t generation)
{
	uint64_t used = __atomic_load_n(&object->skeleton->bss->sparse_entries[generation],
					__ATOMIC_RELAXED);

	return used > (UINT64_C(1) << object->settings.sparse_bits) / 8 ||
	       values_are_due(object, generation);
}
