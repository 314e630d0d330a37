#include "util/stats/compare.h"

#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/base/scope.h"

/* A series in one run of one side. */
struct run_series {
	const struct series *series;
	enum side side;
	const char *name; /* the part of the series' name by which it is paired */
};

typedef VEC(struct run_series) run_series_list;

/* All the series of a result have the same keys. */
static const struct group *first_group(const struct result *result)
{
	static const struct group none;

	return result->series.count ? &result->series.items->group : &none;
}

/* Drops what cannot be paired with the other side, and merges the series that become equal. */
static int keep_comparable(struct result *run, bool keep_groups)
{
	scoped(result_clear) struct result merged = {};
	struct result before = *run;

	vec_for_each(series, &run->series) {
		series->program_id = 0;
		if (!keep_groups)
			group_clear(&series->group);
	}
	if (result_merge(&merged, run))
		return -ENOMEM;
	/* Swap, so that the old series are freed with merged. */
	run->series = merged.series;
	merged.series = before.series;
	return 0;
}

/* The length of "./old/server:", if all the series are functions of that one binary; else 0. */
static size_t binary_length(const struct result *result)
{
	const char *first = result->series.count ? result->series.items->name : "";
	size_t length = strcspn(first, ":") + 1;

	vec_for_each(series, &result->series) {
		if (strncmp(series->name, first, length) != 0)
			return 0;
	}
	return first[length - 1] ? length : 0;
}

static int collect(struct comparison *comparison, run_series_list *list)
{
	bool keep_groups = group_same_keys(first_group(&comparison->results[OLD]),
					   first_group(&comparison->results[NEW]));
	bool two_builds = binary_length(&comparison->results[OLD]) &&
			  binary_length(&comparison->results[NEW]);

	for (enum side side = OLD; side < SIDES; side++) {
		struct result *result = &comparison->results[side];
		size_t skip = two_builds ? binary_length(result) : 0;

		for (size_t i = 0; i < result_run_count(result); i++) {
			struct result *run = result->runs.count ? &result->runs.items[i] : result;

			if (keep_comparable(run, keep_groups))
				return -ENOMEM;
			vec_for_each(series, &run->series) {
				struct run_series seen = { series, side, series->name + skip };

				if (!series_calls_begun(series) || series_is_filtered_group(series))
					continue;
				if (vec_push(list, seen))
					return -ENOMEM;
			}
		}
	}
	return 0;
}

static int by_identity(const struct run_series *a, const struct run_series *b)
{
	return strcmp(a->name, b->name) ?: group_compare(&a->series->group, &b->series->group);
}

static int by_identity_then_side(const void *left, const void *right)
{
	const struct run_series *a = left, *b = right;

	return by_identity(a, b) ?: COMPARE(a->side, b->side);
}

/* A percentile is the middle of a bucket, so runs can agree on it and all be half a bucket off. */
static double half_a_bucket(double ns)
{
	unsigned int bucket = bucket_of(fmin(ns, 0x1p62));

	return floor((bucket_low(bucket + 1) - bucket_low(bucket)) / 2.0);
}

static struct change change_of(const struct comparison *comparison, enum figure figure,
			       const struct run_series *first, const struct run_series *end)
{
	bool is_sum = figure == FIGURE_COUNT || figure == FIGURE_TOTAL || figure == FIGURE_SELF;
	struct spread spreads[SIDES] = {};
	double resolution = 0;

	if (!figure_applies(figure, &comparison->results[OLD]))
		return (struct change){};
	for (; first < end; first++) {
		if (first->series->count && figure_known(figure, first->series))
			spread_add(&spreads[first->side], figure_of(figure, first->series));
	}
	for (enum side side = OLD; side < SIDES; side++) {
		/* A run without calls adds a 0 to a sum, and nothing to the other figures. */
		while (is_sum && spreads[side].runs < result_run_count(&comparison->results[side]))
			spread_add(&spreads[side], 0);
		if (figures[figure].per_mille)
			resolution += half_a_bucket(spreads[side].mean);
	}
	return change_between(&spreads[OLD], &spreads[NEW], resolution);
}

/* A tail that --slower sets can only be compared with one that begins at the same time. */
static uint64_t common_slower_ns(const struct comparison *comparison)
{
	uint64_t slower_ns = comparison->results[OLD].slower_ns;

	return slower_ns == comparison->results[NEW].slower_ns ? slower_ns : 0;
}

static struct cause_changes causes_of(const struct comparison *comparison, enum band_kind kind,
				      const struct run_series *first, const struct run_series *end)
{
	struct spread spreads[CAUSES][SIDES] = {};
	struct cause_changes causes;

	for (; first < end; first++) {
		struct band band = band_sums(first->series, kind, common_slower_ns(comparison));

		if (!first->series->count)
			continue;
		/* A run in which no call was past --slower spent no time there. */
		for (enum cause cause = 0; cause < CAUSES; cause++)
			spread_add(&spreads[cause][first->side],
				   (double)band.account.ns[cause] / (band.count ?: 1));
	}
	for (enum cause cause = 0; cause < CAUSES; cause++)
		causes.changes[cause] =
			change_between(&spreads[cause][OLD], &spreads[cause][NEW], 0);
	return causes;
}

enum cause cause_that_grew(const struct cause_changes *causes)
{
	enum cause grew = CAUSES;
	double most = 0;

	for (enum cause cause = 0; cause < CAUSES; cause++) {
		const struct change *change = &causes->changes[cause];
		double growth = change->after - change->before;

		if (growth > most && (!change->judged || change_direction(change) > 0)) {
			grew = cause;
			most = growth;
		}
	}
	return grew;
}

static int add_causes(const struct comparison *comparison, struct series_pair *pair,
		      const struct run_series *first, const struct run_series *end)
{
	if (!comparison->results[OLD].why || !comparison->results[NEW].why || !pair_is_whole(pair))
		return 0;
	pair->bands = calloc(BAND_KINDS, sizeof(*pair->bands));
	if (!pair->bands)
		return fail_nomem();
	for (enum band_kind kind = 0; kind < BAND_KINDS; kind++)
		pair->bands[kind] = causes_of(comparison, kind, first, end);
	return 0;
}

static int add_pair(struct comparison *comparison, const struct run_series *first,
		    const struct run_series *end)
{
	struct series_pair *pair = vec_add(&comparison->pairs);

	if (!pair)
		return -ENOMEM;
	pair->series = first->series;
	for (enum figure figure = 0; figure < FIGURE_END; figure++)
		pair->changes[figure] = change_of(comparison, figure, first, end);
	for (const struct run_series *at = first; at < end; at++) {
		pair->runs[at->side] += at->series->count > 0;
		pair->missed[at->side] += at->series->missed;
		pair->unfinished[at->side] += at->series->unfinished;
	}
	return add_causes(comparison, pair, first, end);
}

static int longest_first(const void *a, const void *b)
{
	const struct series_pair *first = a, *second = b;
	const struct change *one = &first->changes[FIGURE_TOTAL];
	const struct change *other = &second->changes[FIGURE_TOTAL];
	int order = COMPARE(other->before + other->after, one->before + one->after);

	if (!order)
		order = strcmp(first->series->name, second->series->name);
	return order ?: group_compare(&first->series->group, &second->series->group);
}

int comparison_make(struct comparison *comparison)
{
	PROGRESS_STEP(NULL, "comparing the results");
	autovec run_series_list all = {};
	enum result_kind old_kind = comparison->results[OLD].kind;
	enum result_kind new_kind = comparison->results[NEW].kind;
	const struct run_series *list;

	if (old_kind != new_kind)
		return fail(EINVAL, "%s is a result of '%s' and %s of '%s'; compare two of a kind",
			    comparison->names[OLD], result_command(old_kind),
			    comparison->names[NEW], result_command(new_kind));
	if (collect(comparison, &all))
		return -ENOMEM;
	vec_sort(&all, by_identity_then_side);
	list = all.items;
	/* Each stretch of equal identity makes a pair. */
	for (size_t first = 0, end = 1; end <= all.count; end++) {
		if (end < all.count && by_identity(&list[first], &list[end]) == 0)
			continue;
		if (add_pair(comparison, &list[first], &list[end]))
			return -ENOMEM;
		first = end;
	}
	vec_sort(&comparison->pairs, longest_first);
	return 0;
}

void comparison_clear(struct comparison *comparison)
{
	result_clear(&comparison->results[OLD]);
	result_clear(&comparison->results[NEW]);
	vec_for_each(pair, &comparison->pairs)
		free(pair->bands);
	vec_free(&comparison->pairs);
}
