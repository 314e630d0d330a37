/* The totals of counters, as perf stat prints them. */
#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/report/report.h"
#include "util/render/text/parts.h"
#include "util/stats/multiplex.h"

#define VALUE_WIDTH 20
#define STATS_TITLE "#\n# Performance counter stats:\n#\n"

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

static int write_sums(FILE *out, const struct report *report)
{
	autofree struct counter_total *sums = calloc(report->events.count, sizeof(*sums));

	if (!sums)
		return fail_nomem();
	vec_for_each(total, &report->counters.totals) {
		struct counter_total *sum = &sums[(*total)->event];

		sum->readings += (*total)->readings;
		sum->value += (*total)->value;
		sum->enabled_ns += (*total)->enabled_ns;
		sum->running_ns += (*total)->running_ns;
	}
	fputs(STATS_TITLE, out);
	for (size_t i = 0; i < report->events.count; i++) {
		if (sums[i].readings)
			write_total(out, &report->events.items[i], &sums[i]);
	}
	return 0;
}

int report_write_counters(FILE *out, const struct report *report)
{
	const struct counter_total *previous = NULL;

	if (report->counters.totals.count && !report->options.by_socket)
		return write_sums(out, report);
	vec_for_each(total, &report->counters.totals) {
		if (!previous || previous->socket != (*total)->socket)
			fprintf(out, "%s#\n# Socket: %d\n" STATS_TITLE, previous ? "\n" : "",
				(*total)->socket);
		write_total(out, &report->events.items[(*total)->event], *total);
		previous = *total;
	}
	return 0;
}
