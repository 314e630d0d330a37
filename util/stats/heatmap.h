/* Calls by time and duration, in a fixed size: as a run goes on, columns are merged in pairs. */
#pragma once

#include "util/model/result.h"

#define HEAT_COLUMNS 128
#define HEAT_MAPS_MAX 64

/* Four rows per power of two, up to 2^42 ns. The last row takes the rest. */
#define HEAT_ROW_BUCKETS (BUCKETS_PER_OCTAVE / 4)
#define HEAT_ROWS 148

struct heatmap {
	char *label;
	uint64_t counts[HEAT_COLUMNS][HEAT_ROWS];
	struct account causes[HEAT_COLUMNS]; /* --why */
};

/* The maps of a run's series, which share their columns. Zeroed is empty. */
struct heatmaps {
	uint64_t ends_ns[HEAT_COLUMNS]; /* from the start of the run */
	unsigned int columns; /* in use */
	unsigned int merges; /* a full column holds 2^merges intervals */
	uint64_t intervals;
	VEC(struct heatmap *) maps;
};

/* Opens the next interval, which ends end_ns into the run. */
void heatmaps_advance(struct heatmaps *maps, uint64_t end_ns);

/* Adds to the open interval. Only the first HEAT_MAPS_MAX labels get a map. */
int heatmaps_add(struct heatmaps *maps, const char *label, const struct histogram *histogram);

/* The same for the time of those calls, by cause. */
void heatmaps_add_causes(struct heatmaps *maps, const char *label, const struct account *account);

/* NULL if the label has none. */
const struct heatmap *heatmaps_find(const struct heatmaps *maps, const char *label);
void heatmaps_clear(struct heatmaps *maps);
