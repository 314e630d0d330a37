#include "util/stats/series.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/base/text.h"

int series_add_to_row(struct series *series, const struct linear_scale *linear, size_t row,
		      uint64_t count)
{
	if (!series->linear_rows)
		series->linear_rows = calloc(linear->rows, sizeof(*series->linear_rows));
	if (!series->linear_rows)
		return fail_nomem();
	series->linear_rows[row] += count;
	return 0;
}

int series_add_call(struct series *series, const struct linear_scale *linear, uint64_t ns)
{
	if (histogram_add(&series->buckets, bucket_of(ns), 1))
		return -ENOMEM;
	if (linear && linear->rows &&
	    series_add_to_row(series, linear, linear_row_of(linear, ns), 1))
		return -ENOMEM;
	series->min_ns = series->count ? MIN(series->min_ns, ns) : ns;
	series->max_ns = MAX(series->max_ns, ns);
	series->total_ns += ns;
	series->count++;
	return 0;
}

uint64_t series_percentile(const struct series *series, unsigned int per_mille)
{
	uint64_t rank = ((unsigned __int128)series->count * per_mille + 999) / 1000, seen = 0;

	if (rank >= series->count)
		return series->max_ns;
	if (rank <= 1)
		return series->min_ns;
	histogram_for_each(bucket, &series->buckets) {
		uint64_t low = bucket_low(bucket),
			 middle = low + (bucket_low(bucket + 1) - low) / 2;

		seen += histogram_get(&series->buckets, bucket);
		if (seen >= rank)
			return MIN(MAX(middle, series->min_ns), series->max_ns);
	}
	return series->max_ns;
}

uint64_t series_mean(const struct series *series)
{
	return series->count ? (series->total_ns + series->recursive_ns) / series->count : 0;
}

static int slowest_first(const void *a, const void *b)
{
	return COMPARE(((const struct slow_call *)b)->duration_ns,
		       ((const struct slow_call *)a)->duration_ns);
}

static int merge_slowest(struct series *into, const struct series *from)
{
	vec_for_each(call, &from->slowest) {
		struct slow_call *copy = vec_add(&into->slowest);

		if (!copy)
			return -ENOMEM;
		*copy = *call;
		memset(&copy->stack, 0, sizeof(copy->stack));
		vec_for_each(frame, &call->stack) {
			char **name = vec_add(&copy->stack);

			if (name)
				*name = strdup(*frame);
			if (!name || !*name)
				return fail_nomem();
		}
	}
	vec_sort(&into->slowest, slowest_first);
	return 0;
}

struct ranked_call {
	struct series *series;
	uint64_t duration_ns;
};

static int by_name_then_slowest(const void *left, const void *right)
{
	const struct ranked_call *a = left, *b = right;

	return strcmp(a->series->name, b->series->name) ?: COMPARE(b->duration_ns, a->duration_ns);
}

/* The limit is for a function, over all its groups: a run knows of no other slow calls. */
static int trim_slowest(struct result *result)
{
	VEC(struct ranked_call) calls = {};
	size_t limit = result->slowest_limit;
	int err = 0;

	vec_for_each(series, &result->series) {
		vec_for_each(call, &series->slowest)
			err = err
				      ?: vec_push(&calls, ((struct ranked_call){
								  series, call->duration_ns }));
	}
	vec_sort(&calls, by_name_then_slowest);
	for (size_t i = limit; i < calls.count; i++) {
		struct series *series = calls.items[i].series;

		if (strcmp(series->name, calls.items[i - limit].series->name) == 0)
			slow_call_clear(&series->slowest.items[--series->slowest.count]);
	}
	vec_free(&calls);
	return err;
}

static int merge_series(struct series *into, const struct series *from, const struct result *result)
{
	histogram_for_each(bucket, &from->buckets) {
		if (histogram_add(&into->buckets, bucket, histogram_get(&from->buckets, bucket)))
			return -ENOMEM;
	}
	for (size_t row = 0; from->linear_rows && row < result->linear.rows; row++) {
		if (series_add_to_row(into, &result->linear, row, from->linear_rows[row]))
			return -ENOMEM;
	}
	if (from->count)
		into->min_ns = into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
	into->max_ns = MAX(into->max_ns, from->max_ns);
	into->count += from->count;
	into->missed += from->missed;
	into->unfinished += from->unfinished;
	into->total_ns += from->total_ns;
	into->self_ns += from->self_ns;
	into->recursive_ns += from->recursive_ns;
	return merge_slowest(into, from);
}

/* Finds series by what they are of. A result can have thousands. */
struct series_index {
	struct intern_pool identities;
	struct map positions; /* identity -> position + 1 */
};

static void series_index_clear(struct series_index *index)
{
	intern_pool_clear(&index->identities);
	map_clear(&index->positions, NULL);
}

/* Gives the series the position unless its twin has one. Returns the one that holds. */
static ssize_t series_index_claim(struct series_index *index, const struct series *series,
				  size_t position)
{
	const struct group *group = &series->group;
	bool named = group->text && (group->key == GROUP_COMM || group->key == GROUP_CGROUP);
	autofree char *text =
		text_format("%u %d %" PRIu64 " %zu %s%s", series->program_id, group->overflow,
			    named ? 0 : group->id, strlen(series->name), series->name,
			    named ? group->text : "");
	uintptr_t key = text ? (uintptr_t)intern(&index->identities, text) : 0;
	uintptr_t known = (uintptr_t)map_get(&index->positions, key);

	if (known)
		return known - 1;
	if (!key || map_put(&index->positions, key, (void *)(position + 1)))
		return fail_nomem();
	return position;
}

static int add_twin(struct result *result, const struct series *series)
{
	struct series *twin = result_add_series(result, series->name);

	if (!twin)
		return -ENOMEM;
	twin->program_id = series->program_id;
	twin->module = series->module ? strdup(series->module) : NULL;
	if (series->module && !twin->module)
		return fail_nomem();
	twin->group = series->group;
	twin->group.text = series->group.text ? strdup(series->group.text) : NULL;
	return series->group.text && !twin->group.text ? fail_nomem() : 0;
}

/* The first result that is merged says what was measured, and how. */
static int adopt_description(struct result *into, const struct result *from)
{
	memcpy(into->command, from->command, sizeof(into->command));
	memcpy(into->engine, from->engine, sizeof(into->engine));
	memcpy(into->kernel, from->kernel, sizeof(into->kernel));
	into->linear = from->linear;
	into->slowest_limit = from->slowest_limit;
	return skipped_add_all(&into->skipped, &from->skipped);
}

int result_merge(struct result *into, const struct result *from)
{
	scoped(series_index_clear) struct series_index index = {};

	if (!into->command[0] && adopt_description(into, from))
		return -ENOMEM;
	if (strcmp(into->engine, from->engine) != 0)
		result_set_engine(into, "mixed");
	into->elapsed_ns += from->elapsed_ns;
	into->lost_events += from->lost_events;
	for (size_t i = 0; i < into->series.count; i++) {
		if (series_index_claim(&index, &into->series.items[i], i) < 0)
			return -ENOMEM;
	}
	vec_for_each(series, &from->series) {
		ssize_t at = series_index_claim(&index, series, into->series.count);

		if (at < 0 || ((size_t)at == into->series.count && add_twin(into, series)) ||
		    merge_series(&into->series.items[at], series, into))
			return -ENOMEM;
	}
	return trim_slowest(into);
}
