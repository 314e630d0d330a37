/* Opening and reading perf events (open.c), and finding out which can be opened (available.c). */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "util/perf/counters/counter.h"

/*
 * perf_event_open of attr, which is counter->attr as the caller completed it. Returns a
 * close-on-exec descriptor, or the kernel's negative errno with a message that names the event,
 * the cause and the remedy. At EMFILE it first raises the soft limit on descriptors.
 */
int counter_open(const struct counter *counter, const struct perf_event_attr *attr, pid_t pid,
		 int cpu, int group_fd);

/* Whether the CPU counts cycles. It tries; for a user who may not, it asks sysfs. */
bool counters_have_pmu(void);

/* Whether this user can count instructions, which a virtual PMU may lack. */
bool counters_have_instructions(void);

/* Whether the running kernel knows every flag and format that attr sets. It opens no event. */
bool counters_kernel_knows(struct perf_event_attr attr);

/* kernel.perf_event_paranoid, or INT_MAX if the kernel has no perf events. */
int counters_paranoia(void);

#define COUNTER_READ_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct counter_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns; /* less than enabled_ns while events take turns on the hardware */
};

/* Reads an event whose read_format is COUNTER_READ_FORMAT. */
int counter_read(int fd, struct counter_reading *reading);

/*
 * Each of these tries something as this user, and fails with the cause and the remedy. The first
 * two try it on one's own tasks, in user mode.
 */
int available_hardware_events(void);
int available_software_events(void);
int available_kernel_sampling(void);
int available_cpu_sampling(void);
int available_intel_pt(void);

/* Whether a user without privileges could sample, whoever this user is. */
int available_sampling_without_root(void);
