/* Counters as text: their totals, and their rates in the table of intervals. */
#include "util/output/report_parts.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/stats/multiplex.h"

#define VALUE_WIDTH 20
#define RATE_WIDTH 16

/* An event that has readings. */
struct column {
	const struct report_event *event;
	char *title;
	int width;
	double rate; /* in the row being written; negative if unknown */
};

typedef VEC(struct column) column_list;

static bool on_socket(const struct report *report, const struct counter_total *total,
		      int32_t socket)
{
	return !report->options.by_socket || total->socket == socket;
}

static void write_total(FILE *out, const struct report_event *event,
			const struct counter_total *sum)
{
	if (event->scale == 1)
		fprintf(out, "%*lu ", VALUE_WIDTH, sum->value);
	else
		fprintf(out, "%*.2f ", VALUE_WIDTH, sum->value * event->scale);
	text_print(out, -6, event->unit ?: "");
	fputc(' ', out);
	text_print(out, 0, event->name);
	if (sum->running_ns < sum->enabled_ns)
		fprintf(out, "  (estimated from %.2f%% of the time)",
			100 * multiplex_share(sum->enabled_ns, sum->running_ns));
	fputc('\n', out);
}

static struct counter_total sum_event(const struct report *report, uint32_t event, int32_t socket)
{
	struct counter_total sum = {};

	vec_for_each(total, &report->counters.totals) {
		if ((*total)->event != event || !on_socket(report, *total, socket))
			continue;
		sum.readings += (*total)->readings;
		sum.value += (*total)->value;
		sum.enabled_ns += (*total)->enabled_ns;
		sum.running_ns += (*total)->running_ns;
	}
	return sum;
}

void report_write_counters(FILE *out, const struct report *report)
{
	if (!report->counters.totals.count)
		return;
	vec_for_each(socket, &report->sockets) {
		if (report->options.by_socket)
			fprintf(out, "#\n# Socket: %d\n", *socket);
		fputs("#\n# Performance counter stats:\n#\n", out);
		for (uint32_t event = 0; event < report->events.count; event++) {
			struct counter_total sum = sum_event(report, event, *socket);

			if (sum.readings)
				write_total(out, &report->events.items[event], &sum);
		}
		fputc('\n', out);
	}
}

static void columns_clear(column_list *columns)
{
	vec_for_each(column, columns)
		free(column->title);
	vec_free(columns);
}

/* One per event; those of no counter have no title. */
static int list_columns(const struct report *report, column_list *columns)
{
	vec_for_each(event, &report->events) {
		if (vec_push(columns, (struct column){ event }))
			return -ENOMEM;
	}
	vec_for_each(total, &report->counters.totals) {
		struct column *column = &columns->items[(*total)->event];

		if (column->title)
			continue;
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
		double rate = tally_rate(&report->counters, *total, interval->index);
		struct column *column = &columns->items[(*total)->event];

		if (rate >= 0 && on_socket(report, *total, interval->socket))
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
	struct cell_room room;

	fprintf(out, "  %8lu", interval->samples);
	for (size_t i = 0; i < INTERVAL_TOP && interval->top[i]; i++) {
		fprintf(out, "  %5.1f%% ",
			report_percent(interval->top[i]->period, interval->period));
		text_print(out, 0, report_cell(interval->top[i], SORT_SYM, &room));
	}
}

int report_write_intervals(FILE *out, const struct report *report)
{
	scoped(columns_clear) column_list columns = {};
	uint64_t length = report->options.interval_ns;
	int err = list_columns(report, &columns);

	if (err || !report->intervals.count)
		return err;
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
