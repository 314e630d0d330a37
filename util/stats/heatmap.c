#include "util/stats/heatmap.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/scope.h"

#define HALF (HEAT_COLUMNS / 2)

static void merge_pairs(struct heatmap *map)
{
	for (size_t column = 0; column < HALF; column++) {
		for (size_t row = 0; row < HEAT_ROWS; row++)
			map->counts[column][row] =
				map->counts[2 * column][row] + map->counts[2 * column + 1][row];
		map->causes[column] = map->causes[2 * column];
		account_add(&map->causes[column], &map->causes[2 * column + 1]);
	}
	memset(&map->causes[HALF], 0, sizeof(map->causes) / 2);
	memset(&map->counts[HALF], 0, sizeof(map->counts) / 2);
}

void heatmaps_advance(struct heatmaps *maps, uint64_t end_ns)
{
	if (maps->intervals >> maps->merges == HEAT_COLUMNS) {
		vec_for_each(map, &maps->maps)
			merge_pairs(*map);
		for (size_t column = 0; column < HALF; column++)
			maps->ends_ns[column] = maps->ends_ns[2 * column + 1];
		maps->merges++;
	}
	maps->columns = (maps->intervals++ >> maps->merges) + 1;
	maps->ends_ns[maps->columns - 1] = end_ns;
}

static struct heatmap *find(const struct heatmaps *maps, const char *label)
{
	vec_for_each(map, &maps->maps) {
		if (strcmp((*map)->label, label) == 0)
			return *map;
	}
	return NULL;
}

const struct heatmap *heatmaps_find(const struct heatmaps *maps, const char *label)
{
	return find(maps, label);
}

static struct heatmap *add_map(struct heatmaps *maps, const char *label)
{
	autofree struct heatmap *map = calloc(1, sizeof(*map));
	autofree char *copy = strdup(label);

	if (!map || !copy || vec_push(&maps->maps, map))
		return NULL;
	map->label = take_ptr(copy);
	return take_ptr(map);
}

int heatmaps_add(struct heatmaps *maps, const char *label, const struct histogram *histogram)
{
	struct heatmap *map = find(maps, label);

	if (!map && maps->maps.count == HEAT_MAPS_MAX)
		return 0;
	if (!map)
		map = add_map(maps, label);
	if (!map)
		return fail_nomem();
	histogram_for_each(bucket, histogram)
		map->counts[maps->columns - 1][MIN(bucket / HEAT_ROW_BUCKETS, HEAT_ROWS - 1)] +=
			histogram_get(histogram, bucket);
	return 0;
}

void heatmaps_add_causes(struct heatmaps *maps, const char *label, const struct account *account)
{
	struct heatmap *map = find(maps, label);

	if (map)
		account_add(&map->causes[maps->columns - 1], account);
}

void heatmaps_clear(struct heatmaps *maps)
{
	vec_for_each(map, &maps->maps) {
		free((*map)->label);
		free(*map);
	}
	vec_free(&maps->maps);
}
