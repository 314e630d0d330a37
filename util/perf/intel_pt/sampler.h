/*
 * Which instructions are sampled, and how many cycles each sample stands for. The rules are those
 * of perf, so that the two tools give the same profile: Documentation/intel-pt.md has them.
 *
 * A packet is read before the instructions that lead up to it are followed. So the cycles in a CYC
 * packet are first only counted, and are settled once the flow reaches the point that it dates.
 */
#pragma once

#include "util/perf/intel_pt/trace.h"

enum synthesised {
	SYNTHESISED_CYCLES,
	SYNTHESISED_INSTRUCTIONS,
	SYNTHESISED_EVENTS
};

struct sampler {
	const struct itrace_options *options;
	uint64_t interval; /* in instructions, or a power of two of ticks */
	bool by_time;

	uint64_t instructions, sampled_instructions;
	uint64_t counted_cycles, settled_cycles, sampled_cycles;
	bool dated; /* a CYC packet dates the next point that is settled */

	/* Between two estimates of the time, an instruction counts as one tick. */
	uint64_t tick;
	uint64_t last_boundary; /* the start of the interval that has had its sample */
	bool running; /* tracing has been on across a boundary */
};

void sampler_init(struct sampler *sampler, const struct itrace_options *options,
		  const struct trace_config *config);

uint64_t sampler_due_by_time(struct sampler *sampler);

/* The next sample is of the instruction this many from here; at least 1. */
static inline uint64_t sampler_due(struct sampler *sampler)
{
	if (sampler->by_time)
		return sampler_due_by_time(sampler);
	return sampler->interval - (sampler->instructions - sampler->sampled_instructions);
}

/*
 * The flow is at a point that a FUP packet names. As in perf, the interval that it lies in counts
 * as begun, even if no instruction has run in it.
 */
static inline void sampler_note_time(struct sampler *sampler)
{
	if (sampler->by_time)
		sampler_due_by_time(sampler);
}

static inline void sampler_advance(struct sampler *sampler, uint64_t instructions)
{
	sampler->instructions += instructions;
	sampler->tick += instructions;
}

/* The flow has caught up with the packets. True if the cycle count is exact here. */
static inline bool sampler_settle(struct sampler *sampler)
{
	bool exact = sampler->dated;

	sampler->settled_cycles = sampler->counted_cycles;
	sampler->dated = false;
	return exact;
}

/* Samples the instruction just passed. A period of 0 means no sample of that event. */
static inline void sampler_take(struct sampler *sampler, bool exact,
				uint64_t periods[SYNTHESISED_EVENTS])
{
	const struct itrace_options *options = sampler->options;

	periods[SYNTHESISED_INSTRUCTIONS] =
		options->instructions ? sampler->instructions - sampler->sampled_instructions : 0;
	sampler->sampled_instructions = sampler->instructions;

	periods[SYNTHESISED_CYCLES] = 0;
	if (options->cycles && (exact || options->approximate)) {
		periods[SYNTHESISED_CYCLES] = sampler->settled_cycles - sampler->sampled_cycles;
		sampler->sampled_cycles = sampler->settled_cycles;
	}

	if (sampler->by_time) {
		uint64_t boundary = sampler->tick & -sampler->interval;

		if (boundary > sampler->last_boundary)
			sampler->last_boundary = boundary;
		else
			sampler->last_boundary += sampler->interval;
	}
}

/* The flow will not catch up: takes back the cycles that are not settled, and returns them. */
uint64_t sampler_abandon(struct sampler *sampler);
