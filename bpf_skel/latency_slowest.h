/* Each CPU keeps the slowest calls of each site. A faster call costs one comparison. */
#pragma once

#include "bpf_skel/latency_tally.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1); /* generations * sites */
	__type(key, __u32);
	__type(value, struct slow_ranking);
} slow_rankings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1); /* settings.slowest for each ranking */
	__type(key, __u32);
	__type(value, struct slow_record);
} slow_records SEC(".maps");

shared_inline void replace_victim(struct slow_ranking *ranking, __u64 victim, __u64 ns)
{
	volatile struct slow_ranking *kept = ranking;

	kept->durations[victim] = kept->floor_ns = ns;
	for (__u64 i = 0; i < SLOWEST_MAX && i < settings.slowest; i++) {
		if (kept->durations[i] < kept->floor_ns) {
			kept->floor_ns = kept->durations[i];
			kept->victim = i;
		}
	}
}

/* If the call is among the slowest, its record, which lacks only the stack. Else NULL. */
shared_inline struct slow_record *rank_call(__u32 now, const struct frame *call, __u64 ns)
{
	__u32 key = now * settings.sites + call->site;
	struct slow_ranking *ranking;
	struct slow_record *record;
	__u64 victim;

	if (!settings.slowest)
		return NULL;
	ranking = bpf_map_lookup_elem(&slow_rankings, &key);
	if (likely(!ranking || ns <= ranking->floor_ns))
		return NULL;
	victim = ranking->victim;
	key = key * settings.slowest + victim;
	record = bpf_map_lookup_elem(&slow_records, &key);
	barrier_var(victim);
	if (!record || victim >= SLOWEST_MAX)
		return NULL;
	replace_victim(ranking, victim, ns);
	record->duration_ns = ns;
	record->time_ns = call->start_ns;
	record->group = call->group;
	record->cpu = call->cpu;
	record->pid = pid_of(bpf_get_current_task_btf());
	record->tid = tid_of(bpf_get_current_task_btf());
	record->frames = 0;
	bpf_get_current_comm(record->comm, COMM_SIZE);
	return record;
}

/* Counts the return of a counted kernel call or event pair. */
shared_inline void finish_kernel_call(struct counting how, void *ctx, const struct frame *call,
				      __u64 end_ns)
{
	__u64 ns = duration_of(call, end_ns);
	__u32 now = current_generation();
	struct slow_record *record;
	long size;

	if (!count_return(how, now, call, ns) || how.plain)
		return;
	record = rank_call(now, call, ns);
	if (!record)
		return;
	size = bpf_get_stack(ctx, record->kernel, sizeof(record->kernel), 0);
	if (size > 0)
		record->frames = (__u64)size / sizeof(*record->kernel);
}
