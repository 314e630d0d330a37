#include "util/stats/compare.h"

#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

/* A series in one run of one side. */
struct run_series {
	const struct series *series;
	enum side side;
	const char *name; /* the part of the series' name by which it is paired */
};

typedef VEC(struct run_series) run_series_list;

static void run_series_list_clear(run_series_list *list)
{
	vec_free(list);
}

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

				if (series_calls_begun(series) && vec_push(list, seen))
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

static int add_pair(struct comparison *comparison, const struct run_series *first,
		    const struct run_series *end)
{
	struct series_pair *pair = vec_add(&comparison->pairs);

	if (!pair)
		return -ENOMEM;
	pair->series = first->series;
	for (enum figure figure = 0; figure < FIGURE_END; figure++)
		pair->changes[figure] = change_of(comparison, figure, first, end);
	for (; first < end; first++) {
		pair->runs[first->side] += first->series->count > 0;
		pair->missed[first->side] += first->series->missed;
		pair->unfinished[first->side] += first->series->unfinished;
	}
	return 0;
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
	scoped(run_series_list_clear) run_series_list all = {};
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
	vec_free(&comparison->pairs);
}
