/* The table of "report -I": a row per interval, with counter rates and the top symbols. */
#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/text/parts.h"

#define RATE_WIDTH 16

/* One per event. An event without readings gets no title, and its column is not shown. */
struct column {
	const struct report_event *event;
	char *title;
	int width;
	double rate; /* in the row being written; negative if unknown */
};

typedef VEC(struct column) column_list;

static void columns_clear(column_list *columns)
{
	vec_for_each(column, columns)
		free(column->title);
	vec_free(columns);
}

static int list_columns(const struct report *report, column_list *columns)
{
	columns->items = calloc(report->events.count, sizeof(*columns->items));
	if (!columns->items)
		return fail_nomem();
	columns->count = report->events.count;
	vec_for_each(total, &report->counters.totals) {
		struct column *column = &columns->items[(*total)->event];

		if (column->title)
			continue;
		column->event = &report->events.items[(*total)->event];
		column->title =
			text_format("%s (%s/s)", column->event->name, column->event->unit ?: "1");
		if (!column->title)
			return fail_nomem();
		column->width = MAX(strlen(text_make_printable(column->title)), RATE_WIDTH);
	}
	return 0;
}

static void write_titles(FILE *out, const struct report *report, const column_list *columns)
{
	if (report->origin_ns)
		fprintf(out, "#\n# Time 0 is %lu.%06lu s on CLOCK_MONOTONIC\n",
			report->origin_ns / NS_PER_SEC, report->origin_ns % NS_PER_SEC / NS_PER_US);
	fprintf(out, "#\n#%11s%s", "Time (s)", report->options.by_socket ? "  Socket" : "");
	vec_for_each(column, columns) {
		if (column->title)
			fprintf(out, "  %*s", column->width, column->title);
	}
	if (report->main) {
		fprintf(out, "  %8s  Top symbols of '", "Samples");
		text_print(out, 0, report->main->name);
		fprintf(out, "'%s", report_event_remark(report->main));
	}
	fputs("\n#\n", out);
}

static void write_rates(FILE *out, const struct report *report,
			const struct report_interval *interval, column_list *columns)
{
	vec_for_each(column, columns)
		column->rate = -1;
	vec_for_each(total, &report->counters.totals) {
		double rate = counter_sums_rate(&report->counters, *total, interval->index);
		struct column *column = &columns->items[(*total)->event];

		if (rate >= 0 && report_interval_has(report, interval, *total))
			column->rate = MAX(column->rate, 0) + rate * column->event->scale;
	}
	vec_for_each(column, columns) {
		if (column->title && column->rate < 0)
			fprintf(out, "  %*s", column->width, "-");
		else if (column->title)
			fprintf(out, "  %*.*f", column->width, column->event->scale == 1 ? 0 : 2,
				column->rate);
	}
}

static void write_top(FILE *out, const struct report_interval *interval)
{
	struct cell_buffer buffer;

	fprintf(out, "  %8lu", interval->samples);
	for (size_t i = 0; i < INTERVAL_TOP && interval->top[i]; i++) {
		fprintf(out, "  %5.1f%% ",
			report_percent(interval->top[i]->period, interval->period));
		text_print(out, 0, report_cell(interval->top[i], SORT_SYM, &buffer));
	}
}

int report_write_intervals(FILE *out, const struct report *report)
{
	scoped(columns_clear) column_list columns = {};
	uint64_t length = report->options.interval_ns;

	if (!report->intervals.count)
		return 0;
	if (list_columns(report, &columns))
		return -ENOMEM;
	write_titles(out, report, &columns);
	vec_for_each(interval, &report->intervals) {
		fprintf(out, "%12.*f", length % NS_PER_MS ? 6 : 3,
			(double)(interval->index * length) / NS_PER_SEC);
		if (report->options.by_socket)
			fprintf(out, "  %6d", interval->socket);
		write_rates(out, report, interval, &columns);
		if (report->main)
			write_top(out, interval);
		fputc('\n', out);
	}
	fputc('\n', out);
	return 0;
}
