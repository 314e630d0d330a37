#include "util/perf/sampling/pt.h"

#include <limits.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/perf/data/format_pt.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* For both periods: an MTC packet every 8 crystal ticks, and a sync point every 16 KiB. */
#define USUAL_PERIOD 3

#define CPUID_TSC_LEAF 0x15

enum switch_records {
	SWITCHES_OF_TASKS = 2,
	SWITCHES_OF_CPUS = 3,
};

/* 0 if the file is not there. */
static uint64_t read_pmu_file(const char *pmu_root, const char *name, int base)
{
	autofree char *text = NULL;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" PT_PMU "/%s", pmu_root, name);
	if (file_read(path, &text, NULL))
		return 0;
	return strtoull(text, NULL, base);
}

/*
 * The usual period or the nearest below it, else the lowest, shifted into its field of config.
 * offered has a bit for each value that the CPU takes.
 */
static uint64_t choose_period(uint64_t offered, uint64_t field)
{
	uint64_t up_to_usual = offered & ((2 << USUAL_PERIOD) - 1);
	uint64_t value = 0;

	if (up_to_usual)
		value = 63 - __builtin_clzll(up_to_usual);
	else if (offered)
		value = __builtin_ctzll(offered);
	return value << __builtin_ctzll(field) & field;
}

void pt_complete(const char *pmu_root, const struct counter *counter, struct perf_event_attr *attr)
{
	uint64_t mtc_periods = read_pmu_file(pmu_root, "caps/mtc_periods", 16);
	uint64_t psb_periods = read_pmu_file(pmu_root, "caps/psb_periods", 16);
	uint64_t usual = RTIT_TSC | RTIT_BRANCH;

	if (read_pmu_file(pmu_root, "caps/mtc", 16) && mtc_periods)
		usual |= RTIT_MTC | choose_period(mtc_periods, RTIT_MTC_PERIOD);
	if (read_pmu_file(pmu_root, "caps/psb_cyc", 16))
		usual |= choose_period(psb_periods, RTIT_PSB_PERIOD);
	attr->config |= RTIT_PASS_THROUGH | (usual & ~counter->config_given);
}

struct ratio {
	unsigned int numerator, denominator;
};

#ifdef __x86_64__
uint64_t pt_read_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

static struct ratio tsc_per_crystal_tick(void)
{
	struct ratio ratio = {};
	unsigned int unused[2];

	__get_cpuid(CPUID_TSC_LEAF, &ratio.denominator, &ratio.numerator, &unused[0], &unused[1]);
	return ratio;
}
#else
/* Only x86 has Intel PT, so elsewhere these are never called. */
uint64_t pt_read_tsc(void)
{
	return 0;
}

static struct ratio tsc_per_crystal_tick(void)
{
	return (struct ratio){};
}
#endif

uint64_t pt_time(const struct perf_event_mmap_page *clock, uint64_t tsc)
{
	return clock->time_zero +
	       (uint64_t)((__uint128_t)tsc * clock->time_mult >> clock->time_shift);
}

int pt_check_clock(const struct perf_event_mmap_page *clock)
{
	if (!clock->cap_user_time_zero || !clock->time_mult)
		return fail(
			EOPNOTSUPP,
			"cannot date the trace, since the kernel does not keep time by the TSC; see dmesg for why it found the TSC unstable");
	return 0;
}

void pt_describe(const char *pmu_root, const struct perf_event_attr *attr,
		 const struct perf_event_mmap_page *clock, bool whole_cpus, struct datafile *file)
{
	struct ratio crystal = tsc_per_crystal_tick();
	struct record_time_conv conversion = {
		.header.type = RECORD_TIME_CONV,
		.shift = clock->time_shift,
		.mult = clock->time_mult,
		.zero = clock->time_zero,
		.has_zero = 1,
	};
	struct record_pt_info info = {
		.header.type = RECORD_AUXTRACE_INFO,
		.type = AUXTRACE_INTEL_PT,
		.pmu_type = attr->type,
		.time_shift = conversion.shift,
		.time_mult = conversion.mult,
		.time_zero = conversion.zero,
		.has_time_zero = 1,
		.tsc_bit = RTIT_TSC,
		.noretcomp_bit = RTIT_NORETCOMP,
		.switch_records = whole_cpus ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS,
		.per_cpu = 1,
		.mtc_bit = RTIT_MTC,
		.mtc_period_bits = RTIT_MTC_PERIOD,
		.tsc_ticks = crystal.numerator,
		.crystal_ticks = crystal.denominator,
		.cyc_bit = RTIT_CYC,
		.nonturbo_ratio = read_pmu_file(pmu_root, "max_nonturbo_ratio", 10),
	};

	datafile_compose(file, &conversion, sizeof(conversion), NULL, NULL);
	datafile_compose(file, &info, sizeof(info), NULL, NULL);
}
