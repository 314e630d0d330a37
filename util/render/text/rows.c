#include "util/render/text/rows.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/macros.h"

#define LOG_ROWS 22
#define EDGE_WIDTH 4
#define COUNT_WIDTH 10
#define BAR_WIDTH 46

static const char *const units[] = { "ns", "us", "ms", " s" };

/* The bar gives up the columns that long numbers take. */
struct layout {
	FILE *out;
	const struct text_style *style;
	uint64_t total;
	int edge_width;
	int count_width;
	int bar_width;
};

static int digits(uint64_t number)
{
	return snprintf(NULL, 0, "%" PRIu64, number);
}

static void write_head(struct layout *layout, uint64_t largest_edge)
{
	int extra;

	layout->edge_width = MAX(EDGE_WIDTH, digits(largest_edge));
	layout->count_width = MAX(COUNT_WIDTH, digits(layout->total));
	extra = layout->edge_width - EDGE_WIDTH;
	layout->bar_width = BAR_WIDTH - 2 * extra - (layout->count_width - COUNT_WIDTH);
	fprintf(layout->out, "# %*s  DURATION    %*s | %*s | %-*s |\n", extra, "", extra, "",
		layout->count_width, "COUNT", layout->bar_width, "GRAPH");
}

/* A high of 0 is the open end. */
static void write_row(const struct layout *layout, uint64_t low, uint64_t high, const char *unit,
		      uint64_t count)
{
	int bar = (unsigned __int128)count * layout->bar_width / layout->total;
	bool colour = layout->style->colour && bar;
	char end[24] = "...";

	if (!count && layout->style->hide_empty)
		return;
	if (high)
		snprintf(end, sizeof(end), "%" PRIu64, high);
	fprintf(layout->out, "  %*" PRIu64 " - %-*s %s | %*" PRIu64 " | %s", layout->edge_width,
		low, layout->edge_width, end, unit, layout->count_width, count,
		colour ? "\033[36m" : "");
	for (int i = 0; i < layout->bar_width; i++)
		fputc(i < bar ? '#' : ' ', layout->out);
	fputs(colour ? "\033[0m |\n" : " |\n", layout->out);
}

/* As in perf, the labels count 1024 of a unit as one of the next. */
static void write_log_rows(struct layout *layout, const struct histogram *histogram)
{
	unsigned int base = layout->style->nanoseconds ? 0 : 1;
	uint64_t counts[LOG_ROWS] = {};

	histogram_for_each(bucket, histogram) {
		uint64_t value = bucket_low(bucket) / (base ? NS_PER_US : 1);
		int row = value ? 64 - __builtin_clzll(value) : 0;

		counts[MIN(row, LOG_ROWS - 1)] += histogram_get(histogram, bucket);
	}
	write_head(layout, 1024);
	write_row(layout, 0, 1, units[base], counts[0]);
	for (unsigned int row = 1; row < LOG_ROWS; row++) {
		uint64_t low = UINT64_C(1) << (row - 1) % 10;

		write_row(layout, low, row < LOG_ROWS - 1 ? 2 * low : 0,
			  units[base + (row - 1) / 10], counts[row]);
	}
}

/* In the largest unit that keeps every edge whole. */
static void write_linear_rows(struct layout *layout, const struct linear_scale *linear,
			      const uint64_t *counts)
{
	uint64_t min = linear->min_ns, max = linear->max_ns, range = linear->range_ns;
	size_t unit = 0;

	for (; unit + 1 < ARRAY_SIZE(units) && !(min % 1000 || max % 1000 || range % 1000);
	     unit++) {
		min /= 1000;
		max /= 1000;
		range /= 1000;
	}
	write_head(layout, max);
	if (min)
		write_row(layout, 0, min, units[unit], counts[0]);
	for (uint64_t row = 1, low = min; row + 1 < linear->rows && low < max; row++, low += range)
		write_row(layout, low, MIN(low + range, max), units[unit], counts[row]);
	write_row(layout, max, 0, units[unit], counts[linear->rows - 1]);
}

void rows_write(FILE *out, const struct series *series, const struct linear_scale *linear,
		const struct text_style *style)
{
	struct layout layout = { .out = out, .style = style, .total = series->count };

	if (series->linear_rows)
		write_linear_rows(&layout, linear, series->linear_rows);
	else
		write_log_rows(&layout, &series->buckets);
}
