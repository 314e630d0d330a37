/* How perf.data describes an Intel PT trace. */
#pragma once

#include "util/perf/data/format.h"

/* RECORD_AUXTRACE_INFO of the type AUXTRACE_INTEL_PT. Old files end it after per_cpu. */
struct record_pt_info {
	struct perf_event_header header;
	uint32_t type, reserved;
	uint64_t pmu_type;
	uint64_t time_shift, time_mult, time_zero, has_time_zero; /* from the TSC to ns */
	uint64_t tsc_bit, noretcomp_bit; /* masks for the event's config, as are the like below */
	uint64_t switch_records, snapshot, per_cpu;
	uint64_t mtc_bit, mtc_period_bits;
	uint64_t tsc_ticks, crystal_ticks; /* that take the same time */
	uint64_t cyc_bit;
	uint64_t nonturbo_ratio;
	uint64_t filter_length;
};
