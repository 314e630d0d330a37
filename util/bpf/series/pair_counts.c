/* The beginnings and ends of pairs that found no other half. */
#include "util/bpf/series/drain.h"

#include "util/bpf/object/needs.h"
#include "util/expr/plan.h"

/* Whether --if rejects calls at their beginning, so that it is not known if they had an end. */
static bool filters_beginnings(const struct plan *plan, size_t index)
{
	const struct op *filter = plan ? plan->bindings.items[index].filter : NULL;

	return filter && !filter->at_end;
}

static struct pair_ends count_ends(const struct series_table *table, size_t index, bool last)
{
	const struct probe_set *probes = table->object->config->probes;
	const struct probe *probe = &probes->probes.items[index];
	__u64 *lone_ends = &table->object->skeleton->bss->lone_ends[pair_number(probes, probe)];
	struct pair_ends ends = { probe->name };

	ends.without_beginning = __atomic_exchange_n(lone_ends, 0, __ATOMIC_RELAXED);
	vec_for_each(row, &table->rows) {
		const struct series *series = &(*row)->series;

		if ((*row)->probe != index)
			continue;
		ends.beginnings += series_calls_begun(series) - (last ? 0 : series->unfinished);
		if (filters_beginnings(table->object->config->plan, index))
			ends.beginnings -= series->filtered;
		ends.without_end += series->missed;
		/* An unfinished call of a ready-made pair is known to be still waiting. */
		if (last && probe->kind == PROBE_EVENTS)
			ends.without_end += series->unfinished;
	}
	return ends;
}

int pairs_count_ends(const struct series_table *table, bool last, pair_ends_list *list)
{
	const struct probe_set *probes = table->object->config->probes;

	for (size_t i = 0; i < probes->probes.count; i++) {
		struct pair_ends ends;

		if (!probe_is_pair(&probes->probes.items[i]))
			continue;
		ends = count_ends(table, i, last);
		if (pair_ends_add(list, &ends))
			return -ENOMEM;
	}
	return 0;
}
