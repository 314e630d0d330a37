/* Reads the events that only count, and writes what each has gained on each CPU. */
#pragma once

#include "util/perf/counters/open.h"
#include "util/perf/data/write.h"
#include "util/perf/sampling/attach.h"

/* One counter on one CPU. */
struct cpu_counter {
	const struct planned_event *event;
	int cpu;
	const struct descriptor *first; /* of count adjacent descriptors, one per thread */
	size_t count;
	struct counter_reading total;
	struct counter_reading increase;
	uint64_t time;
	uint64_t unplaced_ns; /* enabled time that is carried over; only on an event's first CPU */
};

struct readings {
	VEC(struct cpu_counter) counters; /* by event */
	const struct perf_event_mmap_page *tsc_clock; /* NULL if records carry CLOCK_MONOTONIC */
};

/* The attachment must outlive readings. Call it again when that has changed. */
int readings_init(struct readings *readings, const struct attachment *attachment);

/* Adds a PERF_RECORD_READ per counter. */
int readings_take(struct readings *readings, struct datafile *file, bool last);

/*
 * A task's counter is "enabled" on every CPU while the task runs on any, which would look like
 * multiplexing. This rewrites the increases of one event so that enabled over running is what the
 * value has to be scaled by. Without takes_turns that is 1.
 */
void readings_share_time(struct cpu_counter *counters, size_t count, bool takes_turns);

void readings_clear(struct readings *readings);
