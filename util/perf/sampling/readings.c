#include "util/perf/sampling/readings.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/perf/sampling/pt.h"

/*
 * CPUs are read one after another, so their times never add up exactly. A difference of up to one
 * part in this many is taken for that, and not for multiplexing.
 */
#define SKEW_PARTS 100

static struct cpu_counter *find_or_add(struct readings *readings, const struct descriptor *first,
				       size_t position)
{
	struct cpu_counter *counter;

	if (position < readings->counters.count) {
		counter = &readings->counters.items[position];
		if (counter->event == first->event && counter->cpu == first->cpu)
			return counter;
	}
	if (!vec_add(&readings->counters))
		return NULL;
	counter = &readings->counters.items[position];
	memmove(counter + 1, counter, (readings->counters.count - 1 - position) * sizeof(*counter));
	*counter = (struct cpu_counter){ first->event, first->cpu };
	return counter;
}

/* Counters are in the order of the descriptors, which are only ever added to. */
int readings_init(struct readings *readings, const struct attachment *attachment)
{
	struct cpu_counter *counter = NULL;
	size_t position = 0;

	vec_for_each(descriptor, &attachment->descriptors) {
		if (descriptor->event->role != ROLE_COUNTS)
			continue;
		if (!counter || counter->event != descriptor->event ||
		    counter->cpu != descriptor->cpu) {
			counter = find_or_add(readings, descriptor, position++);
			if (!counter)
				return -ENOMEM;
			counter->first = descriptor;
			counter->count = 0;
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

static bool ran_less(uint64_t running_ns, uint64_t enabled_ns)
{
	return enabled_ns > running_ns + running_ns / SKEW_PARTS;
}

static int read_descriptor(const struct descriptor *descriptor, struct counter_reading *reading)
{
	struct counter_reading timer;
	int err;

	if (!descriptor->event->has_timer)
		return counter_read(descriptor->fd, reading);
	err = counter_read(descriptor->timer_fd, &timer);
	if (err)
		return err;
	err = counter_read(descriptor->fd, reading);
	reading->enabled_ns = timer.running_ns;
	return err;
}

static int read_counter(const struct readings *readings, struct cpu_counter *counter)
{
	struct counter_reading sum = {}, one;

	for (size_t i = 0; i < counter->count; i++) {
		int err = read_descriptor(&counter->first[i], &one);

		if (err)
			return fail_context(err, "%s", counter->event->counter->name);
		sum.value += one.value;
		sum.enabled_ns += one.enabled_ns;
		sum.running_ns += one.running_ns;
	}
	if (counter->event->has_timer && !ran_less(sum.running_ns, sum.enabled_ns))
		sum.enabled_ns = sum.running_ns;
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
	takes_turns &= running && ran_less(running, enabled);
	for (size_t i = 0; i < count; i++) {
		struct counter_reading *increase = &counters[i].increase;

		increase->enabled_ns = increase->running_ns;
		if (takes_turns)
			increase->enabled_ns =
				(__uint128_t)increase->running_ns * enabled / running;
	}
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
		.id = counter->first->file_id,
	};
	struct record_trailer trailer = {
		.pid = -1, .tid = -1, .time = counter->time, .cpu = counter->cpu, .id = record.id
	};

	datafile_compose(file, &record, sizeof(record), NULL, &trailer);
}

int readings_take(struct readings *readings, struct datafile *file, bool last)
{
	struct cpu_counter *counters = readings->counters.items;

	for (size_t first = 0, end = 0; first < readings->counters.count; first = end) {
		const struct planned_event *event = counters[first].event;

		for (; end < readings->counters.count && counters[end].event == event; end++) {
			int err = read_counter(readings, &counters[end]);

			if (err)
				return err;
		}
		if (event->whole_cpus || event->has_timer)
			continue;
		readings_share_time(&counters[first], end - first, event->takes_turns);
		/* Or a counter that never got a turn would show an exact 0. */
		if (last && event->takes_turns)
			counters[first].increase.enabled_ns += counters[first].unplaced_ns;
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
