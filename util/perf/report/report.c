#include "util/perf/report/report.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/base/text.h"

int report_reach_event(struct report *report, uint32_t index)
{
	while (report->events.count <= index) {
		if (!vec_add(&report->events))
			return -ENOMEM;
	}
	return 0;
}

/* Symbols of the same name in two binaries stay apart, even without the dso column. */
static void copy_field(struct row_key *to, const struct row_key *from, enum sort_key key)
{
	switch (key) {
	case SORT_COMM:
		to->comm = from->comm;
		break;
	case SORT_PID:
		to->tid = from->tid;
		break;
	case SORT_SYMOFF:
		to->within = from->within;
		/* fall through */
	case SORT_SYM:
		to->sym = from->sym;
		to->address = from->address;
		to->dso = from->dso;
		break;
	case SORT_DSO:
		to->dso = from->dso;
		break;
	case SORT_CPU:
		to->cpu = from->cpu;
		break;
	default:
		to->socket = from->socket;
	}
}

static int check_interval(uint64_t index)
{
	if (index < REPORT_INTERVALS_MAX)
		return 0;
	return fail(E2BIG, "it makes more than %d intervals; give -I a longer time",
		    REPORT_INTERVALS_MAX);
}

static struct row_key total_key(const struct report_options *options, const struct row_key *key)
{
	return (struct row_key){ .event = key->event,
				 .socket = options->by_socket ? key->socket : 0 };
}

struct row_key report_key(const struct report_options *options, const struct row_key *whole)
{
	struct row_key key = total_key(options, whole);

	for (size_t i = 0; i < options->key_count; i++)
		copy_field(&key, whole, options->keys[i]);
	return key;
}

static int add_to_totals(struct report *report, struct row row)
{
	row.key = total_key(&report->options, &row.key);
	return overhead_add(&report->totals, &row);
}

static int add_to_timeline(struct report *report, const struct row *samples)
{
	struct row row = *samples;
	int err = check_interval(samples->key.interval);

	if (err)
		return err;
	row.key = total_key(&report->options, &samples->key);
	row.key.interval = samples->key.interval;
	copy_field(&row.key, &samples->key, SORT_SYM);
	return overhead_add(&report->timeline, &row);
}

int report_add(struct report *report, const struct row *samples, bool shown,
	       const report_stack *stack)
{
	const struct report_options *options = &report->options;
	struct report_event *event = &report->events.items[samples->key.event];
	struct row row = *samples;

	event->samples += samples->samples;
	event->period += samples->period;
	row.key = report_key(options, &samples->key);
	if (stack && report_shows_callers(options) &&
	    callers_add(&report->stacks, &row, shown, stack))
		return -ENOMEM;
	if (!shown)
		return add_to_totals(report, row);
	if (overhead_add(&report->table, &row))
		return -ENOMEM;
	return options->interval_ns ? add_to_timeline(report, samples) : 0;
}

static int complete_totals(struct report *report)
{
	map_for_each(entry, &report->table.rows) {
		if (add_to_totals(report, *(const struct row *)entry->value))
			return -ENOMEM;
	}
	return 0;
}

static int list_rows(struct report *report)
{
	map_for_each(entry, &report->table.rows) {
		const struct row *row = entry->value;

		if (vec_push(&report->events.items[row->key.event].rows, row))
			return -ENOMEM;
	}
	vec_for_each(event, &report->events)
		vec_sort(&event->rows, row_compare);
	return 0;
}

/* "cycles" also stands for "cycles:u". */
static bool is_called(const struct report_event *event, const char *name)
{
	return text_starts_with(event->name, name) && strchr(":", event->name[strlen(name)]);
}

static int choose_events(struct report *report)
{
	const struct report_options *options = &report->options;
	const struct report_event *cycles = NULL, *instructions = NULL;

	vec_for_each(event, &report->events) {
		if (!event->samples)
			continue;
		if (event->synthesised && is_called(event, "cycles"))
			cycles = event;
		if (event->synthesised && is_called(event, "instructions"))
			instructions = event;
		if (options->event && !is_called(event, options->event))
			continue;
		if (!report->main || (options->prefers_synthesised && event->synthesised &&
				      !report->main->synthesised))
			report->main = event;
	}
	if (cycles && instructions) {
		report->cycles = cycles;
		report->instructions = instructions;
	}
	if (options->event && !report->main)
		return fail(ENOENT, "it has no samples of '%s'; a plain report names its events",
			    options->event);
	return 0;
}

static int compare_sockets(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* The number of sockets, if it is not among them. */
static size_t socket_index(const struct report *report, int32_t socket)
{
	size_t index = 0;

	while (index < report->sockets.count && report->sockets.items[index] != socket)
		index++;
	return index;
}

static int add_socket(struct report *report, int32_t socket)
{
	if (socket_index(report, socket) < report->sockets.count)
		return 0;
	return vec_push(&report->sockets, socket);
}

static int list_sockets(struct report *report)
{
	if (!report->options.by_socket)
		return add_socket(report, 0);
	map_for_each(entry, &report->totals.rows) {
		if (add_socket(report, ((const struct row *)entry->value)->key.socket))
			return -ENOMEM;
	}
	vec_for_each(total, &report->counters.totals) {
		if (add_socket(report, (*total)->socket))
			return -ENOMEM;
	}
	vec_sort(&report->sockets, compare_sockets);
	return 0;
}

static void add_to_interval(struct report_interval *interval, const struct row *row)
{
	interval->samples += row->samples;
	interval->period += row->period;
	for (size_t i = 0; row && i < INTERVAL_TOP; i++) {
		const struct row *displaced = interval->top[i];

		if (displaced && row_compare(&displaced, &row) < 0)
			continue;
		interval->top[i] = row;
		row = displaced;
	}
}

static uint64_t count_intervals(const struct report *report)
{
	uint64_t count = 0;

	map_for_each(entry, &report->timeline.rows)
		count = MAX(count, ((const struct row *)entry->value)->key.interval + 1);
	vec_for_each(total, &report->counters.totals)
		count = MAX(count, (*total)->slices.count);
	return count;
}

static int list_intervals(struct report *report)
{
	size_t sockets = report->sockets.count, count = count_intervals(report) * sockets;
	int err = 0;

	if (count)
		err = check_interval(count - 1);
	for (size_t i = 0; !err && i < count; i++) {
		struct report_interval empty = { i / sockets, report->sockets.items[i % sockets] };

		err = vec_push(&report->intervals, empty);
	}
	if (err)
		return err;
	map_for_each(entry, &report->timeline.rows) {
		const struct row *row = entry->value;
		size_t index = row->key.interval * sockets + socket_index(report, row->key.socket);

		if (&report->events.items[row->key.event] == report->main)
			add_to_interval(&report->intervals.items[index], row);
	}
	return 0;
}

int report_finish(struct report *report)
{
	PROGRESS_STEP(NULL, "sorting the result");
	int err;

	counter_sums_finish(&report->counters);
	err = complete_totals(report);
	if (err)
		return err;
	err = callers_spread(report);
	if (err)
		return err;
	err = list_rows(report);
	if (err)
		return err;
	err = choose_events(report);
	if (err)
		return err;
	err = list_sockets(report);
	if (err)
		return err;
	return list_intervals(report);
}

void report_clear(struct report *report)
{
	vec_for_each(event, &report->events) {
		vec_free(&event->rows);
		calltree_clear(&event->stacks);
	}
	vec_free(&report->events);
	overhead_clear(&report->table);
	overhead_clear(&report->totals);
	overhead_clear(&report->timeline);
	map_clear(&report->stacks, free);
	counter_sums_clear(&report->counters);
	vec_free(&report->unresolved);
	vec_free(&report->trace_figures);
	vec_free(&report->trace_missing);
	vec_free(&report->sockets);
	vec_free(&report->intervals);
}

const struct row *report_total(const struct report *report, const struct row_key *key)
{
	struct row_key total = total_key(&report->options, key);

	return overhead_find(&report->totals, &total);
}

uint64_t report_row_weight(const struct report *report, const struct row *row)
{
	return report->options.children ? row->children : row->period;
}

uint64_t report_graph_floor(const struct report *report, const struct row *row)
{
	double floor =
		report_total(report, &row->key)->period * (report->options.graph_percent / 100);

	/* The largest period is rounded up to one that no longer fits. */
	return floor < 0x1p64 ? (uint64_t)MAX(floor, 1) : UINT64_MAX;
}

const struct row *report_row_in(const struct report *report, const struct row *row,
				const struct report_event *event)
{
	struct row_key key = row->key;

	key.event = event - report->events.items;
	return overhead_find(&report->table, &key);
}

bool report_has_ipc(const struct report *report, const struct report_event *event)
{
	return event == report->cycles || event == report->instructions;
}

double report_ipc(const struct report *report, const struct row *row)
{
	const struct row *cycles = report_row_in(report, row, report->cycles);
	const struct row *instructions = report_row_in(report, row, report->instructions);

	if (!cycles || !cycles->period)
		return -1;
	return instructions ? (double)instructions->period / cycles->period : 0;
}
