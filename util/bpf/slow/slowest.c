#include "util/bpf/slow/slowest.h"

#include "util/base/error.h"

static void ranked_clear(struct ranked_call *ranked)
{
	free(take_ptr(ranked->record));
	slow_call_clear(&ranked->call);
}

static void ranking_clear(ranking *calls)
{
	vec_for_each(ranked, calls)
		ranked_clear(ranked);
	vec_free(calls);
}

static int slowest_first(const void *left, const void *right)
{
	const struct ranked_call *a = left, *b = right;

	return COMPARE(b->call.duration_ns, a->call.duration_ns);
}

static struct ranked_call *find_call(const ranking *calls, const struct slow_record *record)
{
	vec_for_each(ranked, calls) {
		if (ranked->record->site == record->site && ranked->call.tid == record->task.tid &&
		    ranked->call.time_ns == record->time_ns)
			return ranked;
	}
	return NULL;
}

static bool has_place_for(const ranking *calls, size_t limit, uint64_t duration_ns)
{
	return calls->count < limit || duration_ns > calls->items[limit - 1].call.duration_ns;
}

/* Takes the call over, and leaves it empty. One that was stuck gives way to itself once it ends. */
static int rank(ranking *calls, size_t limit, struct ranked_call *ranked)
{
	struct ranked_call *same = find_call(calls, ranked->record);

	if (same && !same->call.unfinished)
		return 0;
	if (same) {
		ranked_clear(same);
		*same = *ranked;
	} else if (vec_push(calls, *ranked)) {
		return -ENOMEM;
	}
	*ranked = (struct ranked_call){};
	vec_sort(calls, slowest_first);
	if (calls->count > limit)
		ranked_clear(&calls->items[--calls->count]);
	return 0;
}

static struct probe_rankings *rankings_of(struct slowest *slowest, size_t probe)
{
	while (slowest->probes.count <= probe) {
		if (!vec_add(&slowest->probes))
			return NULL;
	}
	return &slowest->probes.items[probe];
}

int slowest_offer(struct slowest *slowest, const struct recorded_call *recorded,
		  uint32_t generation)
{
	const struct slow_record *record = recorded->record;
	const struct object *object = slowest->reader->object;
	struct probe_rankings *rankings =
		rankings_of(slowest, object->sites.items[record->site].probe);
	scoped(ranked_clear) struct ranked_call ranked = {};
	size_t limit = object->config->slowest;
	const struct ranked_call *same;
	ranking *calls;
	int err;

	if (!rankings)
		return -ENOMEM;
	calls = generation < GENERATIONS ? &rankings->pending[generation] : &rankings->kept;
	same = find_call(calls, record);
	if (same ? !same->call.unfinished : !has_place_for(calls, limit, record->duration_ns))
		return 0;
	ranked.lacks_message = !recorded->message && !recorded->unfinished;
	ranked.record = slow_record_copy(object, record);
	if (!ranked.record)
		return -ENOMEM;
	err = slow_record_read(slowest->reader, recorded, &ranked.call);
	if (err)
		return err;
	return rank(calls, limit, &ranked);
}

static int drain_list(struct slowest *slowest, size_t list, uint32_t generation)
{
	const struct object *object = slowest->reader->object;
	uint32_t count = object->settings.slow_records;
	__u64 *floor_ns = mapped_item(&object->slow_floors, list);

	for (uint32_t i = 0; i < count; i++) {
		struct slow_record *record = mapped_item(&object->slow_records, list * count + i);
		int err;

		if (!record->duration_ns)
			continue;
		err = slowest_offer(slowest, &(struct recorded_call){ record }, generation);
		if (err)
			return err;
		record->duration_ns = 0;
	}
	*floor_ns = 0;
	return 0;
}

int slowest_drain(struct slowest *slowest, uint32_t generation)
{
	const struct object *object = slowest->reader->object;
	size_t lists = (size_t)object->settings.cpus * object->settings.sites;

	if (!object->config->slowest)
		return 0;
	for (size_t i = 0; i < lists; i++) {
		int err = drain_list(slowest, generation * lists + i, generation);

		if (err)
			return err;
	}
	vec_for_each(rankings, &slowest->probes) {
		vec_for_each(ranked, &rankings->pending[generation]) {
			if (rank(&rankings->kept, object->config->slowest, ranked))
				return -ENOMEM;
		}
		ranking_clear(&rankings->pending[generation]);
	}
	return 0;
}

static int move_to_series(struct series_table *table, size_t probe, struct ranked_call *ranked)
{
	struct series_row *row = series_table_find_call(table, probe, &ranked->record->group,
							slow_record_values(ranked->record));

	/* The call found no room in the kernel's table of groups, and was counted as overflow. */
	if (row && !row->series.count && !ranked->call.unfinished)
		row = series_table_find(table, probe, NULL);
	if (!row || series_row_name(row, ranked->call.comm, 0) ||
	    vec_push(&row->series.slowest, ranked->call))
		return -ENOMEM;
	ranked->call = (struct slow_call){};
	return 0;
}

int slowest_take(struct slowest *slowest, struct series_table *table)
{
	for (size_t probe = 0; probe < slowest->probes.count; probe++) {
		ranking *calls = &slowest->probes.items[probe].kept;

		vec_for_each(ranked, calls) {
			slowest->without_user_stack += ranked->lacks_message;
			if (move_to_series(table, probe, ranked))
				return -ENOMEM;
		}
		ranking_clear(calls);
	}
	return 0;
}

void slowest_clear(struct slowest *slowest)
{
	vec_for_each(rankings, &slowest->probes) {
		for (size_t i = 0; i < GENERATIONS; i++)
			ranking_clear(&rankings->pending[i]);
		ranking_clear(&rankings->kept);
	}
	vec_free(&slowest->probes);
}
