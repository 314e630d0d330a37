#include "util/perf/replay/replay.h"

#include <sys/param.h>
#include <time.h>

#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/perf/data/parse.h"
#include "util/perf/replay/deferred_chains.h"
#include "util/perf/replay/parts.h"

/* On PERF_RECORD_LOST_SAMPLES: a filter dropped them, as it was meant to. */
#define MISC_FILTERED (1 << 15)

/* With intervals, this many records wait until their median gives a time to judge them by. */
#define FIRST_RECORDS 3

struct replay {
	struct reader *reader;
	struct report *report;
	struct machine machine;
	struct order order;
	struct deferred_chains deferred;
	struct attribution attribution;
	uint64_t earliest; /* time of a sample, or of the start of a reading */
	uint64_t earliest_other; /* time of any other record */
	bool has_origin;
	struct time_judge times;
	struct record first[FIRST_RECORDS];
	size_t waiting;
	struct kallsyms_wait kallsyms_wait;
	uint64_t lost_records, lost_samples;
	struct replay_trace trace;
};

/* Decides when the first interval starts, once nothing older can follow. Returns that time. */
static uint64_t fix_origin(struct replay *replay)
{
	if (!replay->has_origin)
		replay->attribution.sink.origin_ns =
			replay->earliest != TIME_LATEST ? replay->earliest : replay->earliest_other;
	replay->has_origin = true;
	return replay->attribution.sink.origin_ns;
}

static int on_record(struct order *order, const struct record *record)
{
	struct replay *replay = container_of(order, struct replay, order);

	if (record->header->type == PERF_RECORD_READ)
		return counts_add_readings(replay->report, &replay->reader->recording, record,
					   fix_origin(replay));
	if (record->header->type == RECORD_CALLCHAIN_DEFERRED)
		return deferred_chains_add(&replay->deferred, record);
	if (record->header->type == PERF_RECORD_EXIT) {
		const struct record_task *task = (const void *)record->header;
		int err = deferred_chains_end_thread(&replay->deferred, task->tid);

		if (err)
			return err;
	}
	return machine_apply(&replay->machine, record);
}

static int on_sample(struct order *order, const struct sample *sample)
{
	struct replay *replay = container_of(order, struct replay, order);
	struct sample_sink *sink = &replay->attribution.sink;

	fix_origin(replay);
	if (sample->mode == PERF_RECORD_MISC_KERNEL &&
	    kallsyms_wait_postpones(&replay->kallsyms_wait, &replay->attribution, sample))
		return order_postpone(order, sample);
	if (sample->user_lasts &&
	    input_use_mapping(&replay->reader->input, sample->user_words * sizeof(*sample->user)))
		return -ENOMEM;
	if (sample_is_deferred(sample))
		return deferred_chains_add_sample(&replay->deferred, sample);
	return sink->add(sink, sample);
}

/* A trace is decoded last, and needs all of the past. */
static void on_passed(struct order *order, uint64_t time)
{
	struct replay *replay = container_of(order, struct replay, order);

	if (replay->kallsyms_wait.running)
		return;
	deferred_chains_forget(&replay->deferred, time);
	if (!replay->trace.decoder)
		machine_forget(&replay->machine, time);
}

static const struct order_ops order_ops = { on_record, on_sample, on_passed };

static int take_if_in_time(struct replay *replay, const struct sample *sample)
{
	const struct report_filter *filter = &replay->report->options.filter;

	if (filter->times.count && sample->time == TIME_LATEST)
		return fail(EINVAL, "its samples have no times; leave out --time");
	if (filter->times.count && !filter_has_time(filter, sample->time))
		return 0;
	replay->earliest = MIN(replay->earliest, sample->time);
	return order_add_sample(&replay->order, sample);
}

static int take_group_sample(struct replay *replay, const struct record *record,
			     const struct sample *sample)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < record->value_count; i++) {
		struct sample member = *sample;

		err = counts_member_sample(&replay->reader->recording, record, i, &member);
		if (!err && member.period)
			err = take_if_in_time(replay, &member);
	}
	return err;
}

static bool is_measurement(const struct record *record)
{
	return record->header->type == PERF_RECORD_SAMPLE ||
	       record->header->type == PERF_RECORD_READ;
}

/* Records that a recorder made up have no time. */
static bool time_matters(const struct replay *replay, const struct record *record)
{
	return replay->report->options.interval_ns && record->event &&
	       record->event->attr.sample_type & PERF_SAMPLE_TIME &&
	       (is_measurement(record) ||
		(record->sample.time && record->sample.time != TIME_LATEST));
}

/* One damaged time would stretch the intervals without end, so its record is left out of them. */
static bool has_damaged_time(struct replay *replay, const struct record *record)
{
	if (!time_matters(replay, record))
		return false;
	/* The file has too few records for a median. */
	if (!replay->times.trusted)
		time_judge_trust(&replay->times, record->sample.time);
	if (time_is_sound(&replay->times, record->sample.time))
		return false;
	if (is_measurement(record))
		reader_note_damage(replay->reader, record,
				   "a record's time is far from all others");
	return true;
}

static int take_sample(struct replay *replay, const struct record *record)
{
	struct sample sample = record->sample;

	if (has_damaged_time(replay, record))
		return 0;
	if (!report_needs_chains(&replay->report->options))
		sample.depth = sample.user_words = 0;
	sample.user_lasts = sample.user_words && input_maps(&replay->reader->input, sample.user);
	if (record->value_count && record->event->attr.read_format & PERF_FORMAT_ID)
		return take_group_sample(replay, record, &sample);
	return take_if_in_time(replay, &sample);
}

/* "perf record -s" writes these for sampled events too, which are no counters. */
static int take_reading(struct replay *replay, const struct record *record)
{
	uint64_t time = record->sample.time;

	if (record->event->attr.sample_period || !record->value_count ||
	    has_damaged_time(replay, record) ||
	    !filter_has_time(&replay->report->options.filter, time))
		return 0;
	if (time != TIME_LATEST)
		replay->earliest =
			MIN(replay->earliest, time - MIN(time, record_value(record, 0).enabled_ns));
	return order_add_record(&replay->order, record);
}

static int take_other(struct replay *replay, const struct record *record)
{
	const struct perf_event_header *header = record->header;

	if (!is_measurement(record) && record->sample.time && !has_damaged_time(replay, record))
		replay->earliest_other = MIN(replay->earliest_other, record->sample.time);
	switch (header->type) {
	case RECORD_FINISHED_ROUND:
		return order_end_round(&replay->order);
	case PERF_RECORD_READ:
		return take_reading(replay, record);
	case RECORD_CALLCHAIN_DEFERRED:
		if (!report_needs_chains(&replay->report->options))
			return 0;
		return order_add_record(&replay->order, record);
	case PERF_RECORD_LOST:
		replay->lost_records += ((const struct record_lost *)header)->lost;
		return 0;
	case PERF_RECORD_LOST_SAMPLES:
		if (!(header->misc & MISC_FILTERED))
			replay->lost_samples += ((const struct record_lost_samples *)header)->lost;
		return 0;
	default:
		if (!machine_follows(header->type))
			return 0;
		return order_add_record(&replay->order, record);
	}
}

static int take(struct replay *replay, const struct record *record)
{
	if (record->header->type == PERF_RECORD_SAMPLE)
		return take_sample(replay, record);
	return take_other(replay, record);
}

static int take_waiting(struct replay *replay)
{
	const struct record *first = replay->first;
	int err = 0;

	if (replay->waiting == FIRST_RECORDS)
		time_judge_trust_median(&replay->times, first[0].sample.time, first[1].sample.time,
					first[2].sample.time);
	for (size_t i = 0; i < replay->waiting; i++) {
		if (!err)
			err = take(replay, &first[i]);
		free((void *)first[i].header);
	}
	replay->waiting = 0;
	return err;
}

static int take_or_keep_waiting(struct replay *replay, const struct record *record)
{
	/* A round must not end while some of its records are still waiting. */
	if (replay->waiting && record->header->type == RECORD_FINISHED_ROUND)
		return 0;
	if (replay->times.trusted || !time_matters(replay, record))
		return take(replay, record);
	replay->first[replay->waiting] = *record;
	if (record_keep(&replay->first[replay->waiting]))
		return -ENOMEM;
	if (++replay->waiting < FIRST_RECORDS)
		return 0;
	return take_waiting(replay);
}

static int take_all(struct replay *replay)
{
	const struct record *record = &replay->reader->record;
	int err;

	while ((err = reader_next(replay->reader)) > 0) {
		if (!is_measurement(record)) {
			err = replay_trace_take(&replay->trace, &replay->attribution, record);
			if (err)
				return err;
		}
		err = take_or_keep_waiting(replay, record);
		if (!err && replay->kallsyms_wait.running)
			err = kallsyms_wait_count_record(&replay->kallsyms_wait, &replay->order);
		if (err)
			return err;
	}
	if (err)
		return err;
	err = take_waiting(replay);
	if (err)
		return err;
	err = order_finish(&replay->order);
	if (err)
		return err;
	err = kallsyms_wait_end(&replay->kallsyms_wait, &replay->order);
	if (err)
		return err;
	return deferred_chains_finish(&replay->deferred);
}

static bool has_monotonic_times(const struct recording *recording)
{
	const struct perf_event_attr *attr;

	if (!recording->events.count)
		return false;
	attr = &recording->events.items[0]->attr;
	return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
}

int replay_run(struct replay *replay)
{
	struct report *report = replay->report;
	int err = take_all(replay);
	uint64_t origin_ns;

	if (err)
		return err;
	origin_ns = fix_origin(replay);
	err = replay_trace_decode(&replay->trace, &replay->attribution);
	if (err)
		return err;
	if (has_monotonic_times(&replay->reader->recording) && origin_ns != TIME_LATEST)
		report->origin_ns = origin_ns;
	/* Both count the same losses: recorders repeat them at the end, per event. */
	report->lost = MAX(replay->lost_records, replay->lost_samples);
	err = describe_recording(report, replay->reader, &replay->machine.binaries);
	if (err)
		return err;
	return report_finish(report);
}

/* The unwinder needs a few words of each stack. Copying the rest would take most of the time. */
static bool gains_by_mapping(const struct reader *reader)
{
	if (reader->input.limit == UINT64_MAX)
		return false; /* a pipe, or a file that may still change */
	vec_for_each(event, &reader->recording.events) {
		if (attr_copies_stacks(&(*event)->attr))
			return true;
	}
	return false;
}

int replay_create(struct reader *reader, const struct itrace_options *itrace, struct report *report,
		  struct replay **replay)
{
	struct replay *made = malloc(sizeof(*made));

	if (!made)
		return fail_nomem();
	*made = (struct replay){
		.reader = reader,
		.report = report,
		.machine.binaries.recording = &reader->recording,
		.order = ORDER_INIT(&order_ops),
		.deferred.sink = &made->attribution.sink,
		.attribution = { &made->machine, report },
		.earliest = TIME_LATEST,
		.earliest_other = TIME_LATEST,
		.times.interval_ns = report->options.interval_ns,
		.trace.asked = itrace,
	};
	if (gains_by_mapping(reader))
		input_map(&reader->input);
	report->counters.interval_ns = report->options.interval_ns;
	*replay = made;
	return attribution_begin(&made->attribution);
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	while (replay->waiting)
		free((void *)replay->first[--replay->waiting].header);
	intel_pt_destroy(replay->trace.decoder);
	attribution_clear(&replay->attribution);
	deferred_chains_clear(&replay->deferred);
	order_clear(&replay->order);
	machine_clear(&replay->machine);
	free(replay);
}

int replay_find_span(struct reader *reader, uint64_t *first, uint64_t *last)
{
	PROGRESS_STEP(&reader->input.progress, "finding the span of time");
	const struct record *record = &reader->record;
	int got;

	*first = TIME_LATEST;
	*last = 0;
	while ((got = reader_next(reader)) > 0) {
		if (!is_measurement(record))
			continue;
		*first = MIN(*first, record->sample.time);
		*last = MAX(*last, record->sample.time);
	}
	*first = MIN(*first, *last);
	return got;
}
