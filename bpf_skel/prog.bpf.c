/*
 * Probes on the entry and exit of one BPF program.
 *
 * A run is known by ctx, which points into the trampoline's stack frame: it is the same for entry
 * and exit, and no two live runs share it. A run never changes CPU, and the kernel never runs a
 * probe twice at once on one CPU: it skips the second. So each probe has its CPU's data to itself,
 * and a run that interrupts a probe loses that half, and is counted as missed.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf_skel/prog.h"

#define ERRNO_MAX 4095

struct task_struct {
	unsigned long nvcsw;
	unsigned long nivcsw;
} __attribute__((preserve_access_index));

const volatile __u32 possible_cpus;
const volatile __u32 counter_mask; /* the metrics that have perf events */
const volatile __u32 histogram_copies = 1;
const volatile bool on_cpu_only; /* a run that leaves the CPU would count other tasks' work */
const volatile struct linear_scale linear;

__u32 phase;
__u32 half;
__u64 spilled_count;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct prog_cpu);
} cpus SEC(".maps");

/* The runs that found their CPU's frame taken. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PROG_SPILLED_MAX);
	__type(key, __u64);
	__type(value, struct prog_frame);
} spilled SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct prog_totals);
} totals SEC(".maps");

/* At half * histogram_copies + cpu % histogram_copies. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct prog_histogram);
} histograms SEC(".maps");

/* At metric * possible_cpus + cpu. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} counters SEC(".maps");

/* NULL if the probes have nothing to do here and now. */
static __always_inline struct prog_cpu *this_cpu(void)
{
	struct prog_cpu *cpu = bpf_map_lookup_elem(&cpus, &(__u32){ 0 });

	return cpu && !cpu->ignored && phase != PROG_STOPPED ? cpu : NULL;
}

static __always_inline void count_missed(void)
{
	struct prog_totals *sums = bpf_map_lookup_elem(&totals, &(__u32){ half });

	if (sums)
		__sync_fetch_and_add(&sums->missed, 1);
}

static __always_inline struct prog_frame *frame_find(struct prog_cpu *cpu, __u64 key)
{
	if (cpu->frame.key == key)
		return &cpu->frame;
	return spilled_count ? bpf_map_lookup_elem(&spilled, &key) : NULL;
}

static __always_inline struct prog_frame *frame_claim(struct prog_cpu *cpu, __u64 key)
{
	if (!cpu->frame.key) {
		cpu->frame.key = key;
		return &cpu->frame;
	}
	if (bpf_map_update_elem(&spilled, &key, &(struct prog_frame){}, BPF_NOEXIST))
		return NULL;
	__sync_fetch_and_add(&spilled_count, 1);
	return bpf_map_lookup_elem(&spilled, &key);
}

static __always_inline void frame_release(struct prog_cpu *cpu, __u64 key)
{
	/* An interrupt may claim the frame at once. */
	asm volatile("" ::: "memory");
	if (cpu->frame.key == key)
		cpu->frame.key = 0;
	else if (!bpf_map_delete_elem(&spilled, &key))
		__sync_fetch_and_add(&spilled_count, -1);
}

/* For a run whose exit was not seen. */
static __always_inline void frame_abandon(struct prog_cpu *cpu, __u64 key)
{
	struct prog_frame *frame = frame_find(cpu, key);

	if (!frame)
		return;
	if (frame->wanted)
		count_missed();
	frame_release(cpu, key);
}

static __always_inline __u64 task_switches(void)
{
	struct task_struct *task;

	if (!on_cpu_only)
		return 0;
	task = bpf_get_current_task_btf();
	return task->nvcsw + task->nivcsw;
}

/*
 * Both ends read in the same order, so every metric spans the same work. Not all kernels let
 * tracing programs call bpf_perf_event_read_value, so multiplexing is left to user space.
 */
static __always_inline void read_metrics(struct prog_frame *frame)
{
	__u64 cpu = counter_mask ? bpf_get_smp_processor_id() : 0;

	frame->start_ns = bpf_ktime_get_ns();
#pragma unroll
	for (__u32 i = 0; i < PROG_METRICS_MAX; i++) {
		if (counter_mask >> i & 1)
			frame->counts[i] = bpf_perf_event_read(&counters, i * possible_cpus + cpu);
	}
}

static __always_inline bool was_read(const struct prog_frame *frame)
{
#pragma unroll
	for (__u32 i = 0; i < PROG_METRICS_MAX; i++) {
		if ((counter_mask >> i & 1) && frame->counts[i] >= (__u64)-ERRNO_MAX)
			return false;
	}
	return true;
}

static __always_inline void count_in_histogram(__u32 filling, __u64 ns)
{
	__u32 index = filling * histogram_copies + bpf_get_smp_processor_id() % histogram_copies;
	struct prog_histogram *histogram = bpf_map_lookup_elem(&histograms, &index);
	__u64 row = bucket_of(ns);

	if (!histogram)
		return;
	barrier_var(row);
	if (row < BUCKET_COUNT)
		__sync_fetch_and_add(&histogram->buckets[row], 1);
	if (!linear.rows)
		return;
	row = linear_row_of(&linear, ns);
	barrier_var(row);
	if (row < LINEAR_ROWS_MAX)
		__sync_fetch_and_add(&histogram->linear_rows[row], 1);
}

static __always_inline void count_run(const struct prog_frame *begin, const struct prog_frame *end)
{
	__u32 filling = *(volatile __u32 *)&half;
	struct prog_totals *sums = bpf_map_lookup_elem(&totals, &filling);
	__u64 ns = end->start_ns - begin->start_ns, switches = end->switches - begin->switches;

	if (!sums)
		return;
	sums->switches += switches;
	/* The clock can step back in an NMI that interrupts its update. */
	if (switches || (__s64)ns < 0 || !was_read(begin) || !was_read(end)) {
		__sync_fetch_and_add(&sums->missed, 1);
		return;
	}
	if (!sums->count++ || ns < sums->min_ns)
		sums->min_ns = ns;
	if (ns > sums->max_ns)
		sums->max_ns = ns;
	sums->total_ns += ns;
#pragma unroll
	for (__u32 i = 0; i < PROG_METRICS_MAX; i++) {
		if (counter_mask >> i & 1)
			sums->counts[i] += end->counts[i] - begin->counts[i];
	}
	count_in_histogram(filling, ns);
}

SEC("fentry")
int ptool_prog_in(void *ctx)
{
	struct prog_cpu *cpu = this_cpu();
	struct prog_frame *frame;

	if (!cpu)
		return 0;
	/* Runs in flight lose their exit when another tool attaches to the same program. */
	frame_abandon(cpu, (__u64)ctx);
	frame = frame_claim(cpu, (__u64)ctx);
	if (!frame)
		return 0;
	frame->wanted = phase == PROG_MEASURING;
	frame->switches = task_switches();
	read_metrics(frame);
	return 0;
}

SEC("fexit")
int ptool_prog_out(void *ctx)
{
	struct prog_frame end = {}, *begin;
	struct prog_cpu *cpu;

	read_metrics(&end);
	end.switches = task_switches();
	cpu = this_cpu();
	if (!cpu)
		return 0;
	begin = frame_find(cpu, (__u64)ctx);
	if (!begin) {
		if (phase == PROG_MEASURING)
			count_missed();
		return 0;
	}
	if (begin->wanted)
		count_run(begin, &end);
	frame_release(cpu, (__u64)ctx);
	return 0;
}

/*
 * Runs after ptool_prog_out, and also when the kernel skipped that. The frame would otherwise stay,
 * and be paired with a later run at the same address whose entry was skipped.
 */
SEC("fexit")
int ptool_prog_end(void *ctx)
{
	struct prog_cpu *cpu = this_cpu();

	if (cpu)
		frame_abandon(cpu, (__u64)ctx);
	return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
