/*
 * Where calls are counted: per CPU and site, so that only one program writes each counter, and the
 * kernel never nests that program on a CPU. What others write too is added atomically.
 */
#pragma once

#include "bpf_skel/latency_tasks.h"

/* While a probe updates a hash map, the locks that it takes are not the task's calls. */
#define BUSY_IN_MAP 0xffffffffU

__u32 generation = GENERATION_OFF;
__u64 sparse_entries; /* in the generation that is in use */
__u64 unfiled_calls[SITES_MAX]; /* missed, for want of room in a sparse map */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1); /* generations * sites */
	__type(key, __u32);
	__type(value, struct dense_tally);
} dense SEC(".maps");

struct sparse_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct sparse_key);
	__type(value, struct sparse_tally);
} sparse_0 SEC(".maps"), sparse_1 SEC(".maps");

/* How a program counts. All but slot is known when it is compiled. */
struct counting {
	bool plain; /* one site, a dense tally and no options */
	bool preemptible; /* another task can run the same program on this CPU meanwhile */
	struct task_slot *slot; /* or NULL */
};

shared_inline void add(struct counting how, __u64 *counter, __u64 amount)
{
	if (how.preemptible)
		__sync_fetch_and_add(counter, amount);
	else
		*counter += amount;
}

shared_inline bool is_sparse(struct counting how)
{
	return !how.plain && settings.sparse;
}

shared_inline __u32 current_generation(void)
{
	return *(volatile __u32 *)&generation;
}

/* NULL while the run is off, since that generation is past the end of the map. */
shared_inline struct dense_tally *dense_tally(struct counting how, __u32 now, __u32 site)
{
	__u32 key = how.plain ? now : now * settings.sites + site;

	return bpf_map_lookup_elem(&dense, &key);
}

shared_inline struct sparse_tally *sparse_tally(struct counting how, __u32 now,
						const struct frame *call, __u32 chunk)
{
	static const struct sparse_tally empty;
	struct sparse_key key = { call->group, call->site, chunk, bpf_get_smp_processor_id() };
	void *map = now ? (void *)&sparse_1 : &sparse_0;
	struct sparse_tally *tally;
	__u32 busy = how.slot ? how.slot->busy : 0;

	if (now >= GENERATION_OFF)
		return NULL;
	tally = bpf_map_lookup_elem(map, &key);
	if (tally)
		return tally;
	if (how.slot)
		how.slot->busy = BUSY_IN_MAP;
	bpf_map_update_elem(map, &key, &empty, BPF_NOEXIST);
	if (how.slot)
		how.slot->busy = busy;
	__sync_fetch_and_add(&sparse_entries, 1);
	tally = bpf_map_lookup_elem(map, &key);
	if (tally && settings.grouping != BY_NOTHING)
		bpf_get_current_comm(tally->comm, COMM_SIZE);
	return tally;
}

shared_inline struct call_counts *counts_of(struct counting how, __u32 now,
					    const struct frame *call)
{
	/* The counts come first in both kinds of tally. */
	return is_sparse(how) ? (void *)sparse_tally(how, now, call, CHUNK_COUNTS)
			      : (void *)dense_tally(how, now, call->site);
}

shared_inline void count_unfiled(struct counting how, __u32 now, const struct frame *call)
{
	if (is_sparse(how) && now < GENERATION_OFF)
		__sync_fetch_and_add(&unfiled_calls[call->site % SITES_MAX], 1);
}

/* A call begins, whose site is set. False if it is not counted. */
shared_inline bool count_entry(struct counting how, struct frame *call)
{
	__u32 now = current_generation();
	struct call_counts *counts;

	if (!how.plain) {
		if (!place_is_counted())
			return false;
		if (settings.sparse || settings.slowest) {
			read_group(&call->group);
			call->cpu = bpf_get_smp_processor_id();
		}
	}
	counts = counts_of(how, now, call);
	if (unlikely(!counts)) {
		count_unfiled(how, now, call);
		return false;
	}
	add(how, &counts->began, 1);
	return true;
}

/* An open call is over, and its return was not seen. */
shared_inline void count_abandoned(struct counting how, const struct frame *call)
{
	struct call_counts *counts =
		call->start_ns ? counts_of(how, current_generation(), call) : NULL;

	if (counts)
		__sync_fetch_and_add(&counts->abandoned, 1);
}

/* A call of the current task for which no frame could be opened. */
shared_inline void count_unseen(struct counting how, __u32 site)
{
	struct frame call = { .site = site };
	__u32 now = current_generation();
	struct call_counts *counts;

	if (!how.plain) {
		if (!place_is_counted())
			return;
		read_group(&call.group);
	}
	counts = counts_of(how, now, &call);
	if (counts)
		__sync_fetch_and_add(&counts->unseen, 1);
	else
		count_unfiled(how, now, &call);
}

shared_inline void add_duration(struct counting how, struct call_counts *counts, __u64 ns)
{
	add(how, &counts->total_ns, ns);
	if (unlikely(ns > counts->max_ns))
		counts->max_ns = ns;
	if (unlikely(~ns > counts->inverted_min_ns))
		counts->inverted_min_ns = ~ns;
}

shared_inline bool count_dense(struct counting how, __u32 now, const struct frame *call, __u64 ns)
{
	struct dense_tally *tally = dense_tally(how, now, call->site);
	__u64 index;

	if (unlikely(!tally))
		return false;
	add_duration(how, &tally->counts, ns);
	if (!how.plain && settings.linear.rows)
		add(how, &tally->rows[linear_row_of(&settings.linear, ns) % LINEAR_ROWS_MAX], 1);
	index = bucket_of(ns);
	barrier_var(index);
	if (unlikely(index >= DENSE_BUCKETS))
		index = DENSE_BUCKETS - 1;
	add(how, &tally->buckets[index], 1);
	return true;
}

/* The name of a process or thread is the one that it had at its last call. */
shared_inline void name_group(struct sparse_tally *tally, __u64 end_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (settings.grouping != BY_PID && settings.grouping != BY_TID)
		return;
	if (settings.grouping == BY_PID)
		task = task->group_leader;
	bpf_probe_read_kernel(tally->comm, COMM_SIZE, task->comm);
	tally->named_ns = end_ns;
}

shared_inline bool count_sparse(struct counting how, __u32 now, const struct frame *call, __u64 ns)
{
	struct sparse_tally *rows = NULL, *tally;
	__u64 bucket = bucket_of(ns), row = 0;

	tally = sparse_tally(how, now, call, bucket / CHUNK_SIZE);
	if (tally && settings.linear.rows) {
		row = linear_row_of(&settings.linear, ns);
		rows = sparse_tally(how, now, call, CHUNK_FIRST_ROWS + row / CHUNK_SIZE);
		if (!rows)
			tally = NULL;
	}
	if (!tally) {
		count_abandoned(how, call);
		return false;
	}
	if (rows)
		add(how, &rows->values[row % CHUNK_SIZE], 1);
	add(how, &tally->values[bucket % CHUNK_SIZE], 1);
	add_duration(how, &tally->counts, ns);
	name_group(tally, call->start_ns + ns);
	return true;
}

/* The clocks of two CPUs can differ by a little, and a call can move between them. */
shared_inline __u64 duration_of(const struct frame *call, __u64 end_ns)
{
	__s64 ns = end_ns - call->start_ns;

	return unlikely(ns < 0) ? 0 : ns;
}

/* A counted call has returned. False if it could not be counted as timed. */
shared_inline bool count_return(struct counting how, __u32 now, const struct frame *call, __u64 ns)
{
	return is_sparse(how) ? count_sparse(how, now, call, ns) : count_dense(how, now, call, ns);
}
