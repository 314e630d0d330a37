#include "util/perf/sampling/readings.h"

#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/perf/sampling/pt.h"

/*
 * CPUs are read one after another, so their times never add up exactly. A difference of up to one
 * part in this many is taken for that, and not for multiplexing.
 */
#define SKEW_PARTS 100

int readings_init(struct readings *readings, const struct attachment *attachment)
{
	struct cpu_counter *counter = NULL;

	vec_for_each(descriptor, &attachment->descriptors) {
		if (descriptor->event->role != ROLE_COUNTS)
			continue;
		if (!counter || counter->first->event != descriptor->event ||
		    counter->first->cpu != descriptor->cpu) {
			counter = vec_add(&readings->counters);
			if (!counter)
				return -ENOMEM;
			counter->first = descriptor;
		}
		counter->count++;
	}
	return 0;
}

/* A total can dip for a moment, while a thread's count moves into its parent's. */
static uint64_t advance(uint64_t *total, uint64_t now)
{
	uint64_t increase = now > *total ? now - *total : 0;

	*total += increase;
	return increase;
}

static int read_counter(const struct readings *readings, struct cpu_counter *counter)
{
	struct counter_reading sum = {}, one;

	for (size_t i = 0; i < counter->count; i++) {
		int err = counter_read(counter->first[i].fd, &one);

		if (err)
			return fail_context(err, "%s", counter->first->event->counter->name);
		sum.value += one.value;
		sum.enabled_ns += one.enabled_ns;
		sum.running_ns += one.running_ns;
	}
	if (readings->tsc_clock)
		counter->time = pt_time(readings->tsc_clock, pt_read_tsc());
	else
		counter->time = clock_now_ns();
	counter->increase.value = advance(&counter->total.value, sum.value);
	counter->increase.enabled_ns = advance(&counter->total.enabled_ns, sum.enabled_ns);
	counter->increase.running_ns = advance(&counter->total.running_ns, sum.running_ns);
	return 0;
}

void readings_share_time(struct cpu_counter *counters, size_t count, bool takes_turns)
{
	uint64_t enabled = counters[0].increase.enabled_ns + counters[0].unplaced_ns, running = 0;

	for (size_t i = 0; i < count; i++)
		running += counters[i].increase.running_ns;
	/* If it ran on no CPU, its enabled time is carried over to the next reading. */
	counters[0].unplaced_ns = running ? 0 : enabled;
	takes_turns &= running && enabled > running + running / SKEW_PARTS;
	for (size_t i = 0; i < count; i++) {
		struct counter_reading *increase = &counters[i].increase;

		increase->enabled_ns = increase->running_ns;
		if (takes_turns)
			increase->enabled_ns =
				(__uint128_t)increase->running_ns * enabled / running;
	}
}

/*
 * Whether time in which the event did not run means that it was multiplexed. It doesn't if the task
 * can run on CPUs that the event is not open on.
 */
static bool may_take_turns(const struct planned_event *event)
{
	return counter_is_hardware(event->counter) &&
	       cpuset_count(&event->cpus) == sysconf(_SC_NPROCESSORS_ONLN);
}

static void write_reading(const struct cpu_counter *counter, struct datafile *file)
{
	struct record_read record = {
		.header.type = PERF_RECORD_READ,
		.pid = -1,
		.tid = -1,
		.value = counter->increase.value,
		.enabled_ns = counter->increase.enabled_ns,
		.running_ns = counter->increase.running_ns,
		.id = counter->first->id,
	};
	struct record_trailer trailer = { .pid = -1,
					  .tid = -1,
					  .time = counter->time,
					  .cpu = counter->first->cpu,
					  .id = record.id };

	datafile_compose(file, &record, sizeof(record), NULL, &trailer);
}

int readings_take(struct readings *readings, struct datafile *file)
{
	struct cpu_counter *counters = readings->counters.items;

	for (size_t first = 0, end = 0; first < readings->counters.count; first = end) {
		const struct planned_event *event = counters[first].first->event;

		for (; end < readings->counters.count && counters[end].first->event == event;
		     end++) {
			int err = read_counter(readings, &counters[end]);

			if (err)
				return err;
		}
		if (!event->whole_cpus)
			readings_share_time(&counters[first], end - first, may_take_turns(event));
	}
	/* Written only after all are read, since a write can block. */
	vec_for_each(counter, &readings->counters)
		write_reading(counter, file);
	return 0;
}

void readings_clear(struct readings *readings)
{
	vec_free(&readings->counters);
}
