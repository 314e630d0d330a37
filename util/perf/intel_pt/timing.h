/*
 * The time in a stream, in ticks of the TSC. A TSC packet gives it outright, an MTC packet moves it
 * to the next beat of the crystal clock, and CYC packets fill in between.
 */
#pragma once

#include "util/perf/intel_pt/packets.h"

/* The crystal clock, which a TMA packet ties to the TSC packet before it. */
struct crystal {
	bool tied;
	bool is_first_beat;
	uint8_t beat; /* as in the last MTC packet */
	uint64_t origin_tsc;
	uint64_t elapsed; /* its own cycles since then */
};

/* All but config and calibrates start as zero. */
struct timing {
	const struct trace_config *config;
	bool calibrates; /* looks ahead from one MTC to the next to learn how long a cycle takes */
	uint64_t now; /* 0 until it is known */
	uint64_t last_tsc;
	struct crystal crystal;
	uint8_t core_ratio;
	uint64_t anchor; /* a time at which the cycle count is known, or 0 */
	uint64_t cycles; /* since then */
	double nominal_ticks_per_cycle, measured_ticks_per_cycle; /* 0 if unknown */
};

/* Applies a TSC, TMA, MTC, CBR or CYC packet. True if that gave a new estimate of the time. */
bool timing_apply(struct timing *timing, const struct pt_packet *packet, bool after_cyc,
		  struct packets *packets);

/* Forgets the time, where packets are missing or cannot be trusted. */
void timing_restart(struct timing *timing);

/* The whole TSC, of which a packet has 56 bits. */
uint64_t timing_full_tsc(uint64_t low_bits, uint64_t reference);

/* Now, on the clock of the records; or TIME_LATEST if the trace cannot tell. */
uint64_t timing_ns(const struct timing *timing);

/* A duration. The config must have a time_mult. */
uint64_t timing_ticks(const struct trace_config *config, uint64_t ns);
