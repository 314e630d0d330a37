/* The page of "report": a flame graph and a table for each event. */
#include <math.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/common/writers.h"
#include "util/render/html/page.h"

/* Children, overhead, samples, period, IPC, the keys, and the end of the list. */
#define COLUMNS_MAX (5 + SORT_KEYS + 1)

static size_t list_keys(const struct report_options *options, enum sort_key *keys)
{
	size_t count = 0;

	if (options->by_socket && !report_sorts_by(options, SORT_SOCKET))
		keys[count++] = SORT_SOCKET;
	for (size_t i = 0; i < options->key_count; i++)
		keys[count++] = options->keys[i];
	return count;
}

static void add_row(struct flame *flame, const struct report *report,
		    const struct report_event *event, const struct row *row)
{
	struct flame_cell cells[COLUMNS_MAX] = {}, *cell = cells;
	struct cell_buffer buffers[SORT_KEYS];
	enum sort_key keys[SORT_KEYS];
	size_t count = list_keys(&report->options, keys);

	for (size_t i = 0; i < count; i++)
		cell++->text = report_cell(row, keys[i], &buffers[i]);
	if (report->options.children)
		cell++->number = report_percent(row->children, event->period);
	cell++->number = report_percent(row->period, event->period);
	cell++->number = row->samples;
	cell++->number = row->period;
	if (report_has_ipc(report, event))
		cell->number = fmax(report_ipc(report, row), 0);
	flame_add_row(flame, cells);
}

static int add_view(struct flame *flame, const struct report *report,
		    const struct report_event *event)
{
	autofree char *title = text_format("%s%s", event->name, report_event_remark(event));
	struct flame_column columns[COLUMNS_MAX] = {}, *column = columns;
	enum sort_key keys[SORT_KEYS];
	size_t count = list_keys(&report->options, keys);

	if (!title)
		return fail_nomem();
	for (size_t i = 0; i < count; i++)
		*column++ = (struct flame_column){ report_column_title(keys[i]),
						   keys[i] == SORT_SYM ? FLAME_NAME : FLAME_TEXT };
	if (report->options.children)
		*column++ = (struct flame_column){ "Children", FLAME_PERCENT };
	*column++ = (struct flame_column){ report->options.children ? "Self" : "Overhead",
					   FLAME_PERCENT };
	*column++ = (struct flame_column){ "Samples", FLAME_COUNT };
	*column++ = (struct flame_column){ "Period", FLAME_COUNT };
	if (report_has_ipc(report, event))
		*column = (struct flame_column){ "IPC", FLAME_RATIO };
	flame_add_view(flame, title, &event->stacks, FLAME_COUNT, columns);
	vec_for_each(row, &event->rows)
		add_row(flame, report, event, *row);
	return 0;
}

static void add_facts(struct flame *flame, const struct report *report)
{
	uint64_t samples = 0;

	vec_for_each(event, &report->events)
		samples += event->samples;
	flame_add_fact(flame, "File", "%s", report->source);
	if (report->kernel)
		flame_add_fact(flame, "Kernel", "%s", report->kernel);
	flame_add_fact(flame, "Samples", "%lu", samples);
	flame_add_fact(flame, "Lost samples", "%lu", report->lost);
	if (report->damage)
		flame_add_fact(flame, "Damaged", "at byte %lu: %s", report->damage_position,
			       report->damage);
	vec_for_each(binary, &report->unresolved) {
		if (binary->changed)
			flame_add_fact(flame, "No symbols", "%s: %s", binary->path,
				       binary->problem);
	}
	vec_for_each(total, &report->counters.totals) {
		const struct report_event *event = &report->events.items[(*total)->event];

		flame_add_fact(flame, event->name, "%.*f%s%s on socket %d",
			       event->scale == 1 ? 0 : 2, (*total)->value * event->scale,
			       event->unit ? " " : "", event->unit ?: "", (*total)->socket);
	}
}

int report_page_write(FILE *out, const struct document *document)
{
	const struct report *report = document->report;
	scoped(flame_clear) struct flame flame = {};

	if (report->main && add_view(&flame, report, report->main))
		return -ENOMEM;
	vec_for_each(event, &report->events) {
		if (event->samples && event != report->main && add_view(&flame, report, event))
			return -ENOMEM;
	}
	add_facts(&flame, report);
	return flame_write(out, &flame, "ptool report");
}
