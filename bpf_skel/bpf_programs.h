/*
 * The runs of other BPF programs, by fentry and fexit. A run is paired like a call of a kernel
 * function, and has counters read around it.
 */
#pragma once

#include "bpf_skel/kernel_pairing.h"

/* Programs join a run that has started. A site counts once both its probes are in place. */
bool site_is_attached[SITES_MAX];

/* At metric * settings.cpus + cpu. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} counters SEC(".maps");

shared_inline struct hit program_hit(void *ctx)
{
	return (struct hit){ .checks_skips = true,
			     .ctx = ctx,
			     .current = bpf_get_current_task_btf() };
}

shared_inline void find_program_site(struct hit *hit)
{
	hit->site = bpf_get_attach_cookie(hit->ctx) % SITES_MAX;
	hit->is_early = !site_is_attached[hit->site];
}

/*
 * Both ends read the clock and then these, so every metric spans the same work. Not all kernels
 * let tracing programs call bpf_perf_event_read_value, so multiplexing is left to user space.
 */
shared_inline void read_counters(__u64 *values)
{
	__u64 cpu = settings.counter_mask ? bpf_get_smp_processor_id() : 0;

#pragma unroll
	for (__u32 i = 0; i < PROG_METRICS_MAX; i++) {
		if (settings.counter_mask >> i & 1)
			values[i] = bpf_perf_event_read(&counters, i * settings.cpus + cpu);
	}
}

shared_inline bool were_read(const __u64 *values)
{
#pragma unroll
	for (__u32 i = 0; i < PROG_METRICS_MAX; i++) {
		if ((settings.counter_mask >> i & 1) && values[i] >= (__u64)-ERRNO_MAX)
			return false;
	}
	return true;
}

shared_inline void finish_run(const struct hit *hit, struct call *run, const __u64 *values)
{
	__u32 switches = settings.on_cpu_only ? switches_of(hit->current) - run->switches : 0;
	bool in_interrupt = !on_task_stack(hit->state, run->kernel.address);
	struct tally tally;

	if (switches)
		tally_add(run, hit->state->address, hit->generation, CELL_SWITCHES, switches);
	/* The counters of a run that left the CPU include other tasks' work. */
	if (switches || !were_read(run->counters) || !were_read(values)) {
		call_drop(hit->state, run, hit->generation, CELL_MISSED);
		return;
	}
	if (!call_finish(hit, run, in_interrupt, &tally))
		return;
#pragma unroll
	for (__u32 i = 0; i < PROG_METRICS_MAX; i++) {
		if (settings.counter_mask >> i & 1)
			tally_sum(&tally, &tally.sums->counters[i], values[i] - run->counters[i]);
	}
}

SEC("?deferred")
int ptool_prog_in(void *ctx)
{
	struct hit hit = program_hit(ctx);
	struct call *run;
	bool counted;

	if (!hit_open(&hit, false))
		return 0;
	find_program_site(&hit);
	run = kernel_enter(&hit, (struct kernel_location){ low_half(ctx), low_half(ctx) });
	if (!run)
		return 0;
	counted = call_begin(&hit, run);
	kernel_leave(&hit);
	if (counted) {
		call_start(&hit, run);
		read_counters(run->counters);
	}
	return 0;
}

SEC("?deferred")
int ptool_prog_out(void *ctx)
{
	struct hit hit = program_hit(ctx);
	__u64 values[PROG_METRICS_MAX] = {};
	struct call *run;

	if (!hit_open(&hit, true)) {
		find_program_site(&hit);
		call_miss_if_no_room(&hit);
		return 0;
	}
	read_counters(values);
	find_program_site(&hit);
	run = kernel_return(&hit, low_half(ctx));
	if (!run)
		return 0;
	if (run->start_ns)
		finish_run(&hit, run, values);
	kernel_close(&hit);
	return 0;
}
