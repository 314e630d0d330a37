/* perf's overhead table. The events of a group share one, with a figure each in every row. */
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/text/parts.h"

/* A larger group takes several tables. */
#define MEMBERS_MAX 16
#define OVERHEAD_WIDTH 8
#define SAMPLES_WIDTH 12
#define IPC_WIDTH 6
#define LEVEL_WIDTH 4 /* "[k] " */

/* A longer name overruns its column, so that it does not widen every row. */
#define COLUMN_MAX 120

struct member {
	const struct report_event *event;
	uint64_t samples, period; /* in this table */
};

struct table {
	FILE *out;
	const struct report *report;
	struct member members[MEMBERS_MAX];
	size_t count;
	row_list rows;
	int widths[SORT_KEYS];
	bool has_ipc;
};

static void table_clear(struct table *table)
{
	vec_free(&table->rows);
}

static bool is_listed(const struct table *table, const struct row *row)
{
	for (size_t i = 0; i < table->count; i++) {
		if (report_row_in(table->report, row, table->members[i].event))
			return true;
	}
	return false;
}

static int add_member(struct table *table, const struct report_event *event, int32_t socket)
{
	struct row_key key = { .event = event - table->report->events.items, .socket = socket };
	const struct row *total = report_total(table->report, &key);

	if (!total)
		return 0;
	vec_for_each(row, &event->rows) {
		if (table->report->options.by_socket && (*row)->key.socket != socket)
			continue;
		if (!is_listed(table, *row) && vec_push(&table->rows, *row))
			return -ENOMEM;
	}
	table->members[table->count++] = (struct member){ event, total->samples, total->period };
	return 0;
}

static bool shows_level(enum sort_key key)
{
	return key == SORT_SYM || key == SORT_SYMOFF;
}

static void choose_widths(struct table *table)
{
	const struct report_options *options = &table->report->options;

	for (size_t i = 0; i < options->key_count; i++) {
		enum sort_key key = options->keys[i];
		size_t width = strlen(report_column_title(key));
		struct cell_buffer buffer;

		vec_for_each(row, &table->rows) {
			size_t length = strlen(report_cell(*row, key, &buffer));

			width = MAX(width, length + (shows_level(key) ? LEVEL_WIDTH : 0));
		}
		table->widths[i] = MIN(width, COLUMN_MAX);
	}
}

static void write_totals(const struct table *table)
{
	uint64_t samples = 0, period = 0;
	FILE *out = table->out;

	for (size_t i = 0; i < table->count; i++) {
		samples += table->members[i].samples;
		period += table->members[i].period;
	}
	fprintf(out, "#\n# Samples: %lu of %s", samples,
		table->count > 1 ? "events '{ " : "event '");
	for (size_t i = 0; i < table->count; i++) {
		fputs(i ? ", " : "", out);
		text_print(out, 0, table->members[i].event->name);
	}
	fprintf(out, "%s%s\n# Event count (approx.): %lu\n#\n", table->count > 1 ? " }'" : "'",
		report_event_remark(table->members[0].event), period);
}

static void write_dots(FILE *out, const char *before, int width)
{
	fputs(before, out);
	while (width--)
		fputc('.', out);
}

static void write_titles(const struct table *table)
{
	const struct report_options *options = &table->report->options;
	int overhead = OVERHEAD_WIDTH * table->count, samples = SAMPLES_WIDTH * table->count;
	FILE *out = table->out;

	if (options->children)
		fprintf(out, "# %*s  %*s", overhead, "Children", overhead, "Self");
	else
		fprintf(out, "# %*s", overhead, "Overhead");
	if (options->show_samples)
		fprintf(out, "  %*s", samples, "Samples");
	if (table->has_ipc)
		fprintf(out, "  %*s", IPC_WIDTH, "IPC");
	for (size_t i = 0; i < options->key_count; i++)
		fprintf(out, "  %-*s", i + 1 < options->key_count ? table->widths[i] : 0,
			report_column_title(options->keys[i]));
	write_dots(out, "\n# ", overhead);
	if (options->children)
		write_dots(out, "  ", overhead);
	if (options->show_samples)
		write_dots(out, "  ", samples);
	if (table->has_ipc)
		write_dots(out, "  ", IPC_WIDTH);
	for (size_t i = 0; i < options->key_count; i++)
		write_dots(out, "  ", table->widths[i]);
	fputs("\n#\n", out);
}

static void write_shares(const struct table *table, const struct row **cells, bool of_children)
{
	fputs("  ", table->out);
	for (size_t i = 0; i < table->count; i++)
		fprintf(table->out, "%*.2f%%", OVERHEAD_WIDTH - 1,
			report_percent(of_children ? cells[i]->children : cells[i]->period,
				       table->members[i].period));
}

static void write_figures(const struct table *table, const struct row *row)
{
	static const struct row none;
	const struct row *cells[MEMBERS_MAX];
	FILE *out = table->out;

	for (size_t i = 0; i < table->count; i++)
		cells[i] = report_row_in(table->report, row, table->members[i].event) ?: &none;
	if (table->report->options.children)
		write_shares(table, cells, true);
	write_shares(table, cells, false);
	for (size_t i = 0; table->report->options.show_samples && i < table->count; i++)
		fprintf(out, "%s%*lu", i ? "" : "  ", SAMPLES_WIDTH, cells[i]->samples);
	if (table->has_ipc) {
		double ipc = report_ipc(table->report, row);

		if (ipc < 0)
			fprintf(out, "  %*s", IPC_WIDTH, "-");
		else
			fprintf(out, "  %*.2f", IPC_WIDTH, ipc);
	}
}

static void write_row(const struct table *table, const struct row *row)
{
	const struct report_options *options = &table->report->options;
	struct cell_buffer buffer;

	write_figures(table, row);
	for (size_t i = 0; i < options->key_count; i++) {
		int width = table->widths[i];

		fputs("  ", table->out);
		if (shows_level(options->keys[i]))
			width -= fprintf(table->out, "[%c] ", row->level);
		text_print(table->out, i + 1 < options->key_count ? -width : 0,
			   report_cell(row, options->keys[i], &buffer));
	}
	fputc('\n', table->out);
}

/* Writes the table that starts with an event, and moves *next past the events in it. */
static int write_table(FILE *out, const struct report *report, int32_t socket, size_t *next)
{
	scoped(table_clear) struct table table = { out, report };
	const struct report_event *events = report->events.items;
	uint32_t leader = events[*next].leader;

	do {
		if (add_member(&table, &events[(*next)++], socket))
			return -ENOMEM;
	} while (*next < report->events.count && events[*next].leader == leader &&
		 table.count < MEMBERS_MAX);
	if (!table.count)
		return 0;
	table.has_ipc = report_has_ipc(report, table.members[0].event);
	choose_widths(&table);
	write_totals(&table);
	write_titles(&table);
	vec_for_each(row, &table.rows) {
		write_row(&table, *row);
		if (report_write_graph(out, report, *row))
			return -ENOMEM;
	}
	fputc('\n', out);
	return 0;
}

int report_write_tables(FILE *out, const struct report *report)
{
	if (!report->main)
		return 0;
	vec_for_each(socket, &report->sockets) {
		if (report->options.by_socket)
			fprintf(out, "#\n# Socket: %d\n", *socket);
		for (size_t next = 0; next < report->events.count;) {
			if (write_table(out, report, *socket, &next))
				return -ENOMEM;
		}
	}
	return 0;
}
