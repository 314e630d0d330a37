/* Adds one result to another. */
#include <string.h>

#include "util/base/error.h"
#include "util/base/hash.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/model/result.h"

struct call_of_series {
	struct series *series;
	uint64_t duration_ns;
};

static int by_name_then_slowest(const void *left, const void *right)
{
	const struct call_of_series *a = left, *b = right;

	return strcmp(a->series->name, b->series->name) ?: COMPARE(b->duration_ns, a->duration_ns);
}

/* Keeps the slowest_limit slowest calls of each function, over all its groups, as a run does. */
static int trim_slowest(struct result *result)
{
	autovec VEC(struct call_of_series) calls = {};
	size_t limit = result->slowest_limit;

	vec_for_each(series, &result->series) {
		vec_for_each(call, &series->slowest) {
			struct call_of_series ranked = { series, call->duration_ns };

			if (vec_push(&calls, ranked))
				return -ENOMEM;
		}
	}
	vec_sort(&calls, by_name_then_slowest);
	for (size_t i = limit; i < calls.count; i++) {
		struct series *series = calls.items[i].series;
		bool past_limit = strcmp(series->name, calls.items[i - limit].series->name) == 0;

		if (past_limit)
			slow_call_clear(&series->slowest.items[--series->slowest.count]);
	}
	return 0;
}

/* Finds a result's series by name, program and group. A result can have thousands. */
struct series_index {
	const struct result *result;
	struct map positions; /* hash -> position + 1. Series with one hash take consecutive keys */
};

static void series_index_clear(struct series_index *index)
{
	map_clear(&index->positions, NULL);
}

static uint64_t hash_identity(const struct series *series)
{
	return hash_number(hash_text(group_hash(&series->group), series->name), series->program_id);
}

static bool same_identity(const struct series *a, const struct series *b)
{
	return strcmp(a->name, b->name) == 0 && a->program_id == b->program_id &&
	       group_compare(&a->group, &b->group) == 0;
}

/* Sets *position to that of the same series, if the index has one. Else adds it at *position. */
static int series_index_find_or_add(struct series_index *index, const struct series *series,
				    size_t *position)
{
	for (uint64_t key = hash_identity(series);; key++) {
		uintptr_t known = (uintptr_t)map_get(&index->positions, key);

		if (!known)
			return map_put(&index->positions, key, (void *)(*position + 1));
		if (same_identity(series, &index->result->series.items[known - 1])) {
			*position = known - 1;
			return 0;
		}
	}
}

static int merge_one_series(struct result *into, struct series_index *index,
			    const struct series *series)
{
	size_t position = into->series.count;

	if (series_index_find_or_add(index, series, &position))
		return -ENOMEM;
	if (position == into->series.count) {
		struct series *added = vec_add(&into->series);

		if (!added || series_copy_identity(added, series))
			return -ENOMEM;
	}
	return series_merge(&into->series.items[position], series, into);
}

static int merge_all_series(struct result *into, const struct result *from)
{
	scoped(series_index_clear) struct series_index index = { into };

	if (!from->series.count)
		return 0;
	for (size_t i = 0; i < into->series.count; i++) {
		size_t position = i;

		if (series_index_find_or_add(&index, &into->series.items[i], &position))
			return -ENOMEM;
	}
	vec_for_each(series, &from->series) {
		if (merge_one_series(into, &index, series))
			return -ENOMEM;
	}
	return trim_slowest(into);
}

/* The first result that is merged says what was measured, and how. */
static int copy_description(struct result *into, const struct result *from)
{
	into->kind = from->kind;
	memcpy(into->engine, from->engine, sizeof(into->engine));
	memcpy(into->kernel, from->kernel, sizeof(into->kernel));
	into->linear = from->linear;
	into->slowest_limit = from->slowest_limit;
	into->slower_ns = from->slower_ns;
	into->why = from->why;
	return skipped_add_all(&into->skipped, &from->skipped);
}

/* Causes, and the tail that --slower sets, hold only if all that is merged has them. */
static void keep_common_options(struct result *into, const struct result *from)
{
	into->why &= from->why;
	if (into->slower_ns != from->slower_ns)
		into->slower_ns = 0;
}

int result_merge(struct result *into, const struct result *from)
{
	if (into->kind == RESULT_NONE && copy_description(into, from))
		return -ENOMEM;
	if (strcmp(into->engine, from->engine) != 0)
		result_set_engine(into, "mixed");
	if (from->kind != RESULT_NONE)
		keep_common_options(into, from);
	into->elapsed_ns += from->elapsed_ns;
	into->lost_events += from->lost_events;
	into->thinned += from->thinned;
	if (!*into->cut_short.text)
		into->cut_short = from->cut_short;
	if (calltree_merge(&into->stacks, &from->stacks) ||
	    pair_ends_merge(&into->pairs, &from->pairs) ||
	    slow_call_list_merge(&into->already_inside, &from->already_inside))
		return -ENOMEM;
	return merge_all_series(into, from);
}
