/* The JSON of "report". */
#include "util/model/result_json.h"
#include "util/render/common/labels.h"
#include "util/render/common/writers.h"

static json_t *make_key(const struct row *row, enum sort_key key)
{
	struct cell_buffer buffer;

	switch (key) {
	case SORT_PID:
		return json_integer(row->key.tid);
	case SORT_CPU:
		return json_integer(row->key.cpu);
	case SORT_SOCKET:
		return json_integer(row->key.socket);
	default:
		return json_text(report_cell(row, key, &buffer));
	}
}

static void put_key(json_t **object, const struct row *row, enum sort_key key)
{
	json_put(object, sort_key_name(key), make_key(row, key));
}

static void put_weight(json_t **object, uint64_t samples, uint64_t period)
{
	json_put(object, "samples", json_count(samples));
	json_put(object, "period", json_count(period));
}

static json_t *make_row(const struct report *report, const struct report_event *event,
			const struct row *row)
{
	json_t *object = json_object();

	if (report->options.by_socket)
		put_key(&object, row, SORT_SOCKET);
	for (size_t i = 0; i < report->options.key_count; i++)
		put_key(&object, row, report->options.keys[i]);
	put_weight(&object, row->samples, row->period);
	if (report->options.children)
		json_put(&object, "children", json_count(row->children));
	if (report_has_ipc(report, event)) {
		double ipc = report_ipc(report, row);

		json_put(&object, "ipc", ipc < 0 ? json_null() : json_real(ipc));
	}
	return object;
}

static json_t *make_events(const struct report *report)
{
	json_t *events = json_array();

	vec_for_each(event, &report->events) {
		json_t *object, *rows;

		if (!event->samples)
			continue;
		object = json_object();
		rows = json_array();
		json_put(&object, "name", json_text(event->name));
		if (event->synthesised)
			json_put(&object, "synthesised", json_true());
		put_weight(&object, event->samples, event->period);
		vec_for_each(row, &event->rows)
			json_push(&rows, make_row(report, event, *row));
		json_put(&object, "rows", rows);
		json_push(&events, object);
	}
	return events;
}

static json_t *make_counter(const struct report *report, const struct counter_total *total)
{
	json_t *object = json_object();

	json_put(&object, "name", json_text(report->events.items[total->event].name));
	json_put(&object, "socket", json_integer(total->socket));
	return object;
}

static json_t *make_counters(const struct report *report)
{
	json_t *counters = json_array();

	vec_for_each(total, &report->counters.totals) {
		const struct report_event *event = &report->events.items[(*total)->event];
		json_t *object = make_counter(report, *total);

		json_put(&object, "value", json_count((*total)->value));
		json_put(&object, "readings", json_count((*total)->readings));
		json_put(&object, "enabled_ns", json_count((*total)->enabled_ns));
		json_put(&object, "running_ns", json_count((*total)->running_ns));
		if (event->scale != 1)
			json_put(&object, "scale", json_real(event->scale));
		if (event->unit)
			json_put(&object, "unit", json_text(event->unit));
		json_push(&counters, object);
	}
	return counters;
}

static json_t *make_rates(const struct report *report, const struct report_interval *interval)
{
	json_t *rates = json_array();

	vec_for_each(total, &report->counters.totals) {
		double rate = counter_sums_rate(&report->counters, *total, interval->index);
		json_t *object;

		if (rate < 0 || !report_interval_has(report, interval, *total))
			continue;
		object = make_counter(report, *total);
		json_put(&object, "value",
			 json_real((*total)->slices.items[interval->index].value));
		json_put(&object, "per_second", json_real(rate));
		json_push(&rates, object);
	}
	return rates;
}

static json_t *make_top(const struct report_interval *interval)
{
	json_t *top = json_array();

	for (size_t i = 0; i < INTERVAL_TOP && interval->top[i]; i++) {
		json_t *object = json_object();

		put_key(&object, interval->top[i], SORT_DSO);
		put_key(&object, interval->top[i], SORT_SYM);
		put_weight(&object, interval->top[i]->samples, interval->top[i]->period);
		json_push(&top, object);
	}
	return top;
}

static json_t *make_intervals(const struct report *report)
{
	json_t *intervals = json_array();

	vec_for_each(interval, &report->intervals) {
		json_t *object = json_object();

		json_put(&object, "start_ns",
			 json_count(interval->index * report->options.interval_ns));
		if (report->options.by_socket)
			json_put(&object, "socket", json_integer(interval->socket));
		put_weight(&object, interval->samples, interval->period);
		json_put(&object, "top", make_top(interval));
		json_put(&object, "counters", make_rates(report, interval));
		json_push(&intervals, object);
	}
	return intervals;
}

static json_t *make_unresolved(const struct report *report)
{
	json_t *binaries = json_array();

	vec_for_each(binary, &report->unresolved) {
		json_t *object = json_object();

		json_put(&object, "path", json_text(binary->path));
		json_put(&object, "changed", json_boolean(binary->changed));
		json_put(&object, "reason", json_text(binary->problem));
		json_push(&binaries, object);
	}
	return binaries;
}

static json_t *make_trace(const struct report *report)
{
	json_t *object = json_object(), *missing = json_array();

	vec_for_each(figure, &report->trace_figures)
		json_put(&object, figure->name, json_count(figure->value));
	vec_for_each(path, &report->trace_missing)
		json_push(&missing, json_text(*path));
	json_put(&object, "missing", missing);
	return object;
}

static json_t *make_damage(const struct report *report)
{
	json_t *object = json_object();

	json_put(&object, "offset", json_count(report->damage_position));
	json_put(&object, "reason", json_text(report->damage));
	return object;
}

int report_json_write(FILE *out, const struct document *document)
{
	const struct report *report = document->report;
	json_t *result = json_head(RESULT_REPORT);

	if (report->kernel)
		json_put(&result, "kernel", json_text(report->kernel));
	json_put(&result, "lost_events", json_count(report->lost));
	if (report->unfinished)
		json_put(&result, "unfinished", json_true());
	if (report->damage)
		json_put(&result, "damage", make_damage(report));
	json_put(&result, "events", make_events(report));
	json_put(&result, "counters", make_counters(report));
	if (report->options.interval_ns) {
		json_put(&result, "interval_ns", json_count(report->options.interval_ns));
		if (report->origin_ns)
			json_put(&result, "origin_ns", json_count(report->origin_ns));
		json_put(&result, "intervals", make_intervals(report));
	}
	if (report->unresolved.count)
		json_put(&result, "unresolved", make_unresolved(report));
	if (report->trace_figures.count)
		json_put(&result, "itrace", make_trace(report));
	return json_write_line(out, result);
}
