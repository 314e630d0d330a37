/* What the probes on a BPF program share with util/bpf/prog_probe.c. */
#pragma once

#include "util/model/shared.h"

/* Runs of one program that can be nested, preempted or asleep at once, beyond one per CPU. */
#define PROG_SPILLED_MAX 4096

enum prog_phase {
	PROG_WAITING,
	PROG_MEASURING,
	PROG_STOPPED,
};

/* A run that has begun. */
struct prog_frame {
	__u64 key; /* the address of the trampoline's frame; 0 while unused */
	__u64 wanted; /* it began while measuring */
	__u64 switches; /* of its task, so far */
	__u64 start_ns;
	__u64 counts[PROG_METRICS_MAX];
};

struct prog_cpu {
	struct prog_frame frame;
	__u64 ignored; /* by -C */
};

/* There are two of these per CPU, and two of each histogram: one half fills, the other is read. */
struct prog_totals {
	__u64 count;
	__u64 missed;
	__u64 total_ns;
	__u64 min_ns;
	__u64 max_ns;
	__u64 switches; /* in missed runs too */
	__u64 counts[PROG_METRICS_MAX];
};

struct prog_histogram {
	__u64 buckets[BUCKET_COUNT];
	__u64 linear_rows[LINEAR_ROWS_MAX];
};
