/* What BPF programs and user code must agree on: bucket arithmetic, limits and structs. */
#pragma once

#include <linux/types.h>

#define shared_inline static inline __attribute__((always_inline))

#define COMM_SIZE 16

/* Counters that one run of "profile --prog" reads. More would share hardware counters. */
#define PROG_METRICS_MAX 4

/* What calls can be grouped by. */
enum group_key {
	GROUP_NONE,
	GROUP_PID,
	GROUP_TID,
	GROUP_COMM,
	GROUP_CPU,
	GROUP_CGROUP,
	GROUP_EXPRESSION, /* any other term */
};

/* How many keys one group can have. */
#define GROUP_TERMS_MAX 4

/*
 * Fine buckets: one per nanosecond below 128 ns, then 64 per power of two. A bucket's middle is
 * within 0.8% of all its values, and both 2^k and 1000 * 2^k are edges.
 */
#define BUCKET_BITS 6
#define BUCKETS_PER_OCTAVE (1U << BUCKET_BITS)
#define BUCKET_OCTAVES (64 - BUCKET_BITS)
#define BUCKET_COUNT (BUCKET_OCTAVES * BUCKETS_PER_OCTAVE)

/* From here on, about 4 ms, finding the bucket takes more steps. */
#define BUCKET_LONG_NS ((__u64)BUCKETS_PER_OCTAVE << 16)

/* ns is below 2^63. BPF has no instruction that counts leading zeros. */
shared_inline __u64 bucket_of(__u64 ns)
{
	__u64 base = 0;

	/* The empty asm keeps a step a branch. As a select it costs even when it is skipped. */
#define BUCKET_STEP(bits)                                   \
	if (ns >= (__u64)BUCKETS_PER_OCTAVE << (bits)) {    \
		__asm__ volatile("");                       \
		ns >>= (bits);                              \
		base += (__u64)BUCKETS_PER_OCTAVE * (bits); \
	}
	if (__builtin_expect(ns >= BUCKET_LONG_NS, 0)) {
		BUCKET_STEP(32)
		BUCKET_STEP(16)
	}
	BUCKET_STEP(8)
	BUCKET_STEP(4)
	BUCKET_STEP(2)
	BUCKET_STEP(1)
#undef BUCKET_STEP
	return base + ns;
}

/* The lowest value in a bucket. bucket_low(bucket + 1) is the first one past it. */
shared_inline __u64 bucket_low(__u64 bucket)
{
	if (bucket < BUCKETS_PER_OCTAVE)
		return bucket;
	return (BUCKETS_PER_OCTAVE + bucket % BUCKETS_PER_OCTAVE)
	       << (bucket / BUCKETS_PER_OCTAVE - 1);
}

#define LINEAR_ROWS_MAX 1024

/* The rows of --bucket-range: the first is below min_ns, and the last is from max_ns up. */
struct linear_scale {
	__u64 min_ns;
	__u64 max_ns;
	__u64 range_ns;
	__u64 rows; /* 0 when there are no linear rows */
};

shared_inline __u64 linear_row_of(const volatile struct linear_scale *scale, __u64 ns)
{
	if (ns < scale->min_ns)
		return 0;
	if (ns >= scale->max_ns)
		return scale->rows - 1;
	return (ns - scale->min_ns) / scale->range_ns + 1;
}
