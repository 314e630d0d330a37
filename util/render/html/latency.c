/* The page of "latency": distribution, percentiles, slowest calls and heat map. */
#include "util/base/error.h"
#include "util/model/band.h"
#include "util/model/result_json.h"
#include "util/render/common/labels.h"
#include "util/render/common/writers.h"
#include "util/render/html/page.h"
#include "util/stats/heatmap.h"

PAGE_ASSET(latency_script, "latency.js");
PAGE_ASSET(why_script, "why.js");

/* What finds a series' heat map: its label without the task's name, which can change over time. */
static char *heat_label(const struct series *series)
{
	struct series plain = *series;

	plain.group.task_name = NULL;
	return label_series(&plain);
}

int latency_page_add_heat(struct heatmaps *heat, const struct result *interval)
{
	heatmaps_advance(heat, interval->start_ns + interval->elapsed_ns);
	vec_for_each(series, &interval->series) {
		autofree char *label = NULL;

		if (!series->count)
			continue;
		label = heat_label(series);
		if (!label || heatmaps_add(heat, label, &series->buckets))
			return -ENOMEM;
		if (interval->why) {
			const struct band all = band_sums(series, BAND_ALL, 0);

			heatmaps_add_causes(heat, label, &all.account);
		}
	}
	return 0;
}

/* [column, row, count] for each cell that is not empty. */
static json_t *make_cells(const struct heatmap *map)
{
	json_t *cells = json_array();

	for (int column = 0; column < HEAT_COLUMNS; column++) {
		for (int row = 0; row < HEAT_ROWS; row++) {
			if (map->counts[column][row])
				json_push(&cells, json_pack("[iio]", column, row,
							    json_count(map->counts[column][row])));
		}
	}
	return cells;
}

/* For each column, the time of each cause. */
static json_t *make_causes(const struct heatmap *map, size_t columns)
{
	json_t *list = json_array();

	for (size_t column = 0; column < columns; column++)
		json_push(&list, causes_to_json(&map->causes[column]));
	return list;
}

static json_t *make_axes(const struct heatmaps *heat)
{
	json_t *times = json_pack("[i]", 0), *durations = json_array();

	for (size_t column = 0; column < heat->columns; column++)
		json_push(&times, json_count(heat->ends_ns[column]));
	for (size_t row = 0; row <= HEAT_ROWS; row++)
		json_push(&durations, json_count(bucket_low(row * HEAT_ROW_BUCKETS)));
	return json_pack("{so so si}", "times", times, "durations", durations, "limit",
			 HEAT_MAPS_MAX);
}

static json_t *make_series(const struct result *result, const struct heatmaps *heat)
{
	json_t *list = json_array();

	vec_for_each(series, &result->series) {
		autofree char *label = label_series(series), *key = heat_label(series);
		const struct heatmap *map = heat && key ? heatmaps_find(heat, key) : NULL;
		json_t *object = series_to_json(series, result);

		json_put(&object, "label", label && key ? json_text(label) : NULL);
		if (map)
			json_put(&object, "heat", make_cells(map));
		if (map && result->why)
			json_put(&object, "heat_causes", make_causes(map, heat->columns));
		if (object && result->why && why_page_add(object, result, series))
			json_decref(take_ptr(object));
		json_push(&list, object);
	}
	return list;
}

int latency_page_write(FILE *out, const struct document *document)
{
	const struct result *result = document->result;
	const struct heatmaps *heat = document->heat;
	const char *const scripts[] = { flame_graph_script(), why_script, latency_script, NULL };
	json_t *data = json_description(result);

	json_put(&data, "series", make_series(result, heat));
	json_put(&data, "repeats", json_count(result->runs.count));
	if (result->why)
		json_put(&data, "causes", why_page_causes());
	if (heat)
		json_put(&data, "axes", make_axes(heat));
	return page_write(out, "ptool latency", scripts, data);
}
