/* The text histogram of a series. */
#include <inttypes.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/macros.h"
#include "util/render/text/parts.h"

#define LOG_ROWS 22
#define EDGE_WIDTH 4
#define COUNT_WIDTH 10
#define BAR_WIDTH 46

static const char *const units[] = { "ns", "us", "ms", " s" };

/* Where the numbers need more columns than usual, the bar gets fewer, so that a row keeps to 80. */
struct chart {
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

static void write_head(struct chart *chart, uint64_t largest_edge)
{
	int extra;

	chart->edge_width = MAX(EDGE_WIDTH, digits(largest_edge));
	chart->count_width = MAX(COUNT_WIDTH, digits(chart->total));
	extra = chart->edge_width - EDGE_WIDTH;
	chart->bar_width = BAR_WIDTH - 2 * extra - (chart->count_width - COUNT_WIDTH);
	fprintf(chart->out, "# %*s  DURATION    %*s | %*s | %-*s |\n", extra, "", extra, "",
		chart->count_width, "COUNT", chart->bar_width, "GRAPH");
}

/* The last row has no upper edge, and passes 0 for high. */
static void write_row(const struct chart *chart, uint64_t low, uint64_t high, const char *unit,
		      uint64_t count)
{
	int bar = (unsigned __int128)count * chart->bar_width / chart->total;
	bool colour = chart->style->colour && bar;
	char end[24] = "...";

	if (!count && chart->style->hide_empty)
		return;
	if (high)
		snprintf(end, sizeof(end), "%" PRIu64, high);
	fprintf(chart->out, "  %*" PRIu64 " - %-*s %s | %*" PRIu64 " | %s", chart->edge_width, low,
		chart->edge_width, end, unit, chart->count_width, count, colour ? "\033[36m" : "");
	for (int i = 0; i < chart->bar_width; i++)
		fputc(i < bar ? '#' : ' ', chart->out);
	fputs(colour ? "\033[0m |\n" : " |\n", chart->out);
}

/* As in perf, the labels count 1024 of a unit as one of the next. */
static void write_log_rows(struct chart *chart, const struct histogram *histogram)
{
	unsigned int base = chart->style->nanoseconds ? 0 : 1;
	uint64_t counts[LOG_ROWS] = {};

	histogram_for_each(bucket, histogram) {
		uint64_t value = bucket_low(bucket) / (base ? NS_PER_US : 1);
		int row = value ? 64 - __builtin_clzll(value) : 0;

		counts[MIN(row, LOG_ROWS - 1)] += histogram_get(histogram, bucket);
	}
	write_head(chart, 1024);
	write_row(chart, 0, 1, units[base], counts[0]);
	for (unsigned int row = 1; row < LOG_ROWS; row++) {
		uint64_t low = UINT64_C(1) << (row - 1) % 10;

		write_row(chart, low, row < LOG_ROWS - 1 ? 2 * low : 0,
			  units[base + (row - 1) / 10], counts[row]);
	}
}

/* In the largest unit that keeps every edge whole. */
static void write_linear_rows(struct chart *chart, const struct linear_scale *linear,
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
	write_head(chart, max);
	if (min)
		write_row(chart, 0, min, units[unit], counts[0]);
	for (uint64_t row = 1, low = min; row + 1 < linear->rows && low < max; row++, low += range)
		write_row(chart, low, MIN(low + range, max), units[unit], counts[row]);
	write_row(chart, max, 0, units[unit], counts[linear->rows - 1]);
}

void rows_write(FILE *out, const struct series *series, const struct linear_scale *linear,
		const struct text_style *style)
{
	struct chart chart = { .out = out, .style = style, .total = series->count };

	if (series->linear_rows)
		write_linear_rows(&chart, linear, series->linear_rows);
	else
		write_log_rows(&chart, &series->buckets);
}
