/* The values of counters, in records of their own and in the samples of a group. */
#include "util/perf/replay/parts.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/perf/data/parse.h"

int counts_add_readings(struct report *report, const struct recording *recording,
			const struct record *record, uint64_t origin_ns)
{
	uint64_t time = record->sample.time;
	int err = 0;

	if (time == TIME_LATEST && report->options.interval_ns)
		return fail(EINVAL, "its readings have no times; leave out -I");
	time -= MIN(time, origin_ns);
	for (uint32_t i = 0; !err && i < record->value_count; i++) {
		struct record_value value = record_value(record, i);
		const struct event_stream *stream = recording_stream(recording, value.id);
		const struct recorded_event *event = stream ? stream->event : record->event;
		int32_t cpu = record->sample.cpu == -1 && stream ? stream->cpu : record->sample.cpu;
		struct reading reading = {
			.event = event->index,
			.socket = recording_socket(recording, cpu),
			.stream = value.id ^ (uint64_t)cpu << 48,
			.time = time,
			.value = value.value,
			.enabled_ns = value.enabled_ns,
			.running_ns = value.running_ns,
		};

		err = counter_sums_add(&report->counters, &reading);
	}
	return err;
}

int counts_member_sample(const struct recording *recording, const struct record *record,
			 uint32_t index, struct sample *sample)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct record_value value = record_value(record, index);
	struct event_stream *stream = recording_stream(recording, value.id);
	uint32_t counter = attr->inherit ? sample->tid : 0;
	uint64_t *last;

	sample->period = 0;
	if (!stream)
		return 0;
	last = map_get_or_add(&stream->last_values, counter, sizeof(*last));
	if (!last)
		return -ENOMEM;
	sample->event = stream->event->index;
	/* The unwinder finds the registers by the mask of the sample's event. */
	if (stream->event->attr.sample_regs_user != attr->sample_regs_user)
		sample->user_words = 0;
	/* A count that falls is that of a new thread with an old id. */
	sample->period = value.value - (value.value < *last ? 0 : *last);
	*last = value.value;
	return 0;
}
