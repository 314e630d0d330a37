/* How perf.data describes an Intel PT trace. */
#pragma once

#include "util/perf/data/format.h"

/* The event's config is laid out as the IA32_RTIT_CTL register. */
#define RTIT_PASS_THROUGH (UINT64_C(1) << 0) /* without it the kernel sets RTIT_BRANCH */
#define RTIT_CYC (UINT64_C(1) << 1)
#define RTIT_MTC (UINT64_C(1) << 9)
#define RTIT_TSC (UINT64_C(1) << 10)
#define RTIT_NORETCOMP (UINT64_C(1) << 11)
#define RTIT_BRANCH (UINT64_C(1) << 13)
#define RTIT_MTC_PERIOD (UINT64_C(0xf) << 14)
#define RTIT_CYC_THRESHOLD (UINT64_C(0xf) << 19)
#define RTIT_PSB_PERIOD (UINT64_C(0xf) << 24)
#define RTIT_NO_TNT (UINT64_C(1) << 55)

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
