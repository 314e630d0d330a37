/* The engine of "ptool record": it copies samples and counter readings into a perf.data. */
#pragma once

#include "util/model/engine.h"
#include "util/perf/counters/counter.h"
#include "util/perf/data/write.h"
#include "util/sys/tasks.h"

/* As a frequency: the highest that the kernel allows. */
#define SAMPLING_FREQUENCY_MAX UINT64_MAX

/* A number that is 0 takes its default. */
struct sampling_options {
	counter_list events; /* if empty, the engine adds the default event */
	uint64_t frequency;
	uint64_t period; /* in place of a frequency */
	bool call_chains;
	uint32_t stack_bytes; /* of the user stack, to copy in place of its chain; 0 for none */
	uint64_t read_interval_ns; /* of the events that only count */
	uint64_t ring_bytes; /* per CPU, as is the next; powers of two */
	uint64_t aux_bytes;
	bool delayed; /* the command is already running at the start */
};

struct sampling_totals {
	uint64_t samples;
	uint64_t readings;
	uint64_t trace_bytes;
	uint64_t lost; /* records that found their ring full */
	uint64_t dropped; /* records that the kernel counts as lost, though their ring had room */
	bool lost_uncounted; /* more may be lost: a ring ended full, on a kernel before 6.0 */
	uint64_t trace_gaps; /* times that an AUX area was full */
	uint64_t throttles; /* times that the kernel paused an event for sampling too fast */
	uint64_t ring_bytes; /* per CPU, as is the next */
	uint64_t aux_bytes;
};

/* All that is passed must outlive the engine, which keeps totals up to date. */
int sampling_create(struct sampling_options *options, const struct tasks *tasks,
		    struct datafile *file, struct sampling_totals *totals, struct engine **engine);
