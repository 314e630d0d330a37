/* What a perf.data file says about its Intel PT trace: how it was made, and where its bytes are. */
#pragma once

#include "util/perf/data/format_pt.h"
#include "util/perf/intel_pt/intel_pt.h"
#include "util/perf/intel_pt/timeline.h"

/* From RECORD_AUXTRACE_INFO and the event's attribute. */
struct trace_config {
	bool has_time; /* the trace's timestamps can be set against those of the records */
	bool has_branches;
	bool has_cycle_threshold;
	bool compresses_returns;
	bool is_snapshot;
	unsigned int time_shift;
	uint32_t time_mult;
	uint64_t time_zero;
	unsigned int mtc_shift;
	uint32_t tsc_per_ctc_numerator, tsc_per_ctc_denominator;
	uint32_t nominal_ratio;
};

/* The bytes of one RECORD_AUXTRACE. */
struct chunk {
	uint64_t position; /* in the file */
	uint64_t size;
	uint64_t aux_offset;
	uint64_t reference_tsc; /* read soon after the bytes were written */
	bool after_gap;
};

/* Everything that one AUX area received: of a CPU, or else of a thread. */
struct stream {
	int32_t cpu;
	int32_t tid;
	uint64_t size;
	VEC(struct chunk) chunks;
};

struct intel_pt {
	struct recording *recording;
	struct itrace_options options;
	struct trace_config config;
	struct record_pt_info info;
	int fd;
	struct map by_ring;
	VEC(struct stream *) streams; /* longest first */
	timeline switches; /* by CPU */
	timeline renames; /* by thread, execs included */
	timeline execs; /* by thread */
	timeline cpu_losses, thread_losses; /* when is the AUX offset at which the area was full */
	VEC(const char *) missing;
};

/* After the last record: works out the configuration, and sorts. Counts bytes and gaps. */
int trace_finish(struct intel_pt *pt, struct intel_pt_totals *totals);
