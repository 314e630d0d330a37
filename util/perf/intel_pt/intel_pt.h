/*
 * Samples of cycles and instructions, synthesised from the Intel PT trace in a perf.data file. This
 * is the only header of the folder that others include.
 */
#pragma once

#include "util/perf/machine/machine.h"

/* What --itrace asks for. */
struct itrace_options {
	bool cycles;
	bool instructions;
	bool approximate;
	bool show_errors;
	unsigned int chain_depth; /* 0 for no call chains */
	enum {
		ITRACE_NS,
		ITRACE_TICKS,
		ITRACE_INSTRUCTIONS
	} unit;
	uint64_t interval; /* 0 for every instruction */
};

/* Parses perf's letters. NULL or "" gives the default: both events, at every instruction. */
int itrace_parse(const char *text, struct itrace_options *options);

/* What the decoding met. */
struct intel_pt_totals {
	uint64_t trace_bytes;
	uint64_t skipped_bytes; /* passed over on the way to a sync point */
	uint64_t instructions; /* that were followed */
	uint64_t cycles; /* of those instructions, in samples or not */
	uint64_t skipped_cycles;
	uint64_t overflows; /* of the processor's own buffer */
	uint64_t gaps; /* where the AUX area was full */
	uint64_t errors; /* missing code included */
	const char *const *missing; /* the paths of the binaries that were needed, sorted */
	size_t missing_count;
};

struct intel_pt;

/* options may be NULL, for the default. */
int intel_pt_create(struct recording *recording, const struct itrace_options *options,
		    struct intel_pt **pt);
void intel_pt_destroy(struct intel_pt *pt);
DEFINE_GUARD(intel_pt_destroy, struct intel_pt *)

/* Takes RECORD_AUXTRACE_INFO and every later record that is no sample, in any order. */
int intel_pt_record(struct intel_pt *pt, const struct record *record);

/*
 * Adds the events to the recording, and gives the sink their samples: merged, in no order, and from
 * several threads in turn. What had to be skipped is no failure: it is told on stderr and in the
 * totals, which lasts as long as pt and the machine.
 */
int intel_pt_decode(struct intel_pt *pt, const struct machine *machine, struct sample_sink *sink,
		    struct intel_pt_totals *totals);
