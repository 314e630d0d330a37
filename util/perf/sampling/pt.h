/* What recording Intel PT takes, besides an AUX area. It has not been tried on hardware. */
#pragma once

#include "util/perf/counters/counter.h"
#include "util/perf/data/write.h"

/* Turns on the time packets that a decoder needs, as far as the event's terms leave them open. */
void pt_complete(const char *pmu_root, const struct counter *counter, struct perf_event_attr *attr);

/* clock is a ring's control page. Fails if the kernel's time can't be had from the TSC. */
int pt_check_clock(const struct perf_event_mmap_page *clock);

/* Adds the records that tell a decoder how the trace was made. */
void pt_describe(const char *pmu_root, const struct perf_event_attr *attr,
		 const struct perf_event_mmap_page *clock, bool whole_cpus, struct datafile *file);

uint64_t pt_read_tsc(void);

/* A value of the TSC as the time that records carry. */
uint64_t pt_time(const struct perf_event_mmap_page *clock, uint64_t tsc);
