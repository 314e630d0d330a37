#include "util/perf/sampling/readings.h"

#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/perf/sampling/pt.h"

/* CPUs are read one after another, so their times never add up exactly: by up to one part in */
#define SKEW_PARTS 100

int readings_init(struct readings *readings, const struct attachment *attachment)
{
	struct gauge *gauge = NULL;

	vec_for_each(descriptor, &attachment->descriptors) {
		if (descriptor->event->role != ROLE_COUNTS)
			continue;
		if (!gauge || gauge->first->event != descriptor->event ||
		    gauge->first->cpu != descriptor->cpu) {
			gauge = vec_add(&readings->gauges);
			if (!gauge)
				return -ENOMEM;
			gauge->first = descriptor;
		}
		gauge->count++;
	}
	return 0;
}

/* A total can dip for a moment, while a thread's count moves into its parent's. */
static uint64_t advance(uint64_t *total, uint64_t now)
{
	uint64_t gain = now > *total ? now - *total : 0;

	*total += gain;
	return gain;
}

static int read_gauge(const struct readings *readings, struct gauge *gauge)
{
	struct counter_reading sum = {}, one;

	for (size_t i = 0; i < gauge->count; i++) {
		int err = counter_read(gauge->first[i].fd, &one);

		if (err)
			return fail_context(err, "%s", gauge->first->event->counter->name);
		sum.value += one.value;
		sum.enabled_ns += one.enabled_ns;
		sum.running_ns += one.running_ns;
	}
	gauge->time =
		readings->tsc_clock ? pt_time(readings->tsc_clock, pt_read_tsc()) : clock_now_ns();
	gauge->gain.value = advance(&gauge->total.value, sum.value);
	gauge->gain.enabled_ns = advance(&gauge->total.enabled_ns, sum.enabled_ns);
	gauge->gain.running_ns = advance(&gauge->total.running_ns, sum.running_ns);
	return 0;
}

void readings_share_time(struct gauge *gauges, size_t count, bool takes_turns)
{
	uint64_t enabled = gauges[0].gain.enabled_ns + gauges[0].unplaced_ns, running = 0;

	for (size_t i = 0; i < count; i++)
		running += gauges[i].gain.running_ns;
	/* Time in which it never had its turn goes to wherever it has the next one. */
	gauges[0].unplaced_ns = running ? 0 : enabled;
	takes_turns &= running && enabled > running + running / SKEW_PARTS;
	for (size_t i = 0; i < count; i++) {
		struct counter_reading *gain = &gauges[i].gain;

		gain->enabled_ns = takes_turns ? (__uint128_t)gain->running_ns * enabled / running
					       : gain->running_ns;
	}
}

/* If the task can run where the event doesn't, time off the counter tells nothing. */
static bool may_take_turns(const struct planned_event *event)
{
	return counter_is_hardware(event->counter) &&
	       cpuset_count(&event->cpus) == sysconf(_SC_NPROCESSORS_ONLN);
}

static void write_gauge(const struct gauge *gauge, struct datafile *file)
{
	struct record_read record = {
		.header.type = PERF_RECORD_READ,
		.pid = -1,
		.tid = -1,
		.value = gauge->gain.value,
		.enabled_ns = gauge->gain.enabled_ns,
		.running_ns = gauge->gain.running_ns,
		.id = gauge->first->id,
	};
	struct record_trailer trailer = {
		.pid = -1, .tid = -1, .time = gauge->time, .cpu = gauge->first->cpu, .id = record.id
	};

	datafile_compose(file, &record, sizeof(record), NULL, &trailer);
}

int readings_take(struct readings *readings, struct datafile *file)
{
	struct gauge *gauges = readings->gauges.items;

	for (size_t first = 0, end = 0; first < readings->gauges.count; first = end) {
		const struct planned_event *event = gauges[first].first->event;

		for (; end < readings->gauges.count && gauges[end].first->event == event; end++) {
			int err = read_gauge(readings, &gauges[end]);

			if (err)
				return err;
		}
		if (!event->whole_cpus)
			readings_share_time(&gauges[first], end - first, may_take_turns(event));
	}
	/* Only now, since a write can block. */
	vec_for_each(gauge, &readings->gauges)
		write_gauge(gauge, file);
	return 0;
}

void readings_clear(struct readings *readings)
{
	vec_free(&readings->gauges);
}
