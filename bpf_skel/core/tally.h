/*
 * Where calls are counted, each once, when it ends.
 *
 * Without groups, each site has a dense tally for each CPU. With groups, or where those would take
 * too much memory, the chunks that are in use lie in a sparse table, and what finds no room there
 * goes to one dense tally per site that all CPUs share.
 *
 * All are arrays that user space maps. While a task is inside a system call on a map, even if it
 * is preempted there, the kernel skips every kprobe and tracepoint program on its CPU.
 */
#pragma once

#include "bpf_skel/core/values.h"

#define SPARSE_TRIES 16
#define TAG_CLAIMED (~0ULL)

/* A writer retries only after another has raised the value, so this is never reached. */
#define RAISE_TRIES 64

__u32 current_generation = GENERATION_WAITING;
__u64 sparse_entries[GENERATIONS];

/* By CPU unless they are shared, then site, then generation. Its size is set for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct dense_tally));
} dense SEC(".maps");

/* A table for each generation, with open addressing. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct sparse_tally);
} sparse SEC(".maps");

/* A cell, and the sums that go with it. */
struct tally {
	__u64 *cell;
	struct call_sums *sums;
	struct sparse_tally *entry; /* that they lie in; or NULL */
	bool shared; /* others can write to it meanwhile */
};

/* The entry in which a key is looked for at this attempt, from 0. */
shared_inline __u32 sparse_candidate(const struct group_id *group, __u64 tag, __u32 generation,
				     __u32 attempt)
{
	__u32 bits = settings.sparse_bits % 32;
	__u64 hash = (group->words[0] ^ group->words[1] >> 1) * GOLDEN_RATIO_64;

	hash = (hash ^ hash >> 32 ^ tag) * GOLDEN_RATIO_64 >> (64 - bits);
	return generation << bits | (attempt ? (hash + attempt) & ((1 << bits) - 1) : hash);
}

/* As in struct sparse_key. */
shared_inline __u64 sparse_tag(__u64 site, __u64 chunk, __u64 cpu)
{
	return site | chunk << 16 | cpu << 32 | 1ULL << 48;
}

shared_inline bool has_group(const struct sparse_tally *entry, const struct group_id *group)
{
	return entry->key.group.words[0] == group->words[0] &&
	       entry->key.group.words[1] == group->words[1];
}

/* The entry of a key in the sparse table, which is made if need be; -1 if there is no room. */
__noinline int sparse_index(const struct sparse_key *key, __u32 generation)
{
	if (!key || !settings.sparse_bits)
		return -1;
#pragma nounroll
	for (int i = 0; i < SPARSE_TRIES; i++) {
		__u32 index = sparse_candidate(&key->group, key->tag, generation, i);
		struct sparse_tally *entry = bpf_map_lookup_elem(&sparse, &(__u32){ index });
		__u64 tag;

		if (!entry)
			break;
		tag = READ_ONCE(entry->key.tag);
		if (likely(tag == key->tag && has_group(entry, &key->group)))
			return index;
		if (tag || __sync_val_compare_and_swap(&entry->key.tag, 0, TAG_CLAIMED))
			continue;
		/* Whoever interrupts this makes a second entry, and user space adds the two. */
		entry->key.group = key->group;
		barrier();
		entry->key.tag = key->tag;
		__sync_fetch_and_add(&sparse_entries[generation % GENERATIONS], 1);
		return index;
	}
	return -1;
}

/*
 * A process or thread goes by the name that it had at the end of its last call. This is for the
 * task at an address, which may be 0.
 */
shared_inline void name_group(struct sparse_tally *entry, const struct call *call, __u64 address)
{
	struct task_struct *task = (struct task_struct *)address;

	if (!value_settings.task_ids || !entry || !task)
		return;
	if (value_settings.task_ids == GROUP_PID)
		task = BPF_CORE_READ(task, group_leader);
	bpf_core_read(entry->comm, COMM_SIZE, &task->comm);
	entry->named_ns = call->start_ns;
}

/* The same for the current task, which can be read without a helper. */
shared_inline void name_own_group(struct sparse_tally *entry, const struct call *call,
				  const struct task_struct *task)
{
	const __u64 *from;

	if (!value_settings.task_ids || !entry)
		return;
	if (value_settings.task_ids == GROUP_PID && task->pid != task->tgid)
		task = task->group_leader;
	from = (const __u64 *)task->comm;
	((__u64 *)entry->comm)[0] = from[0];
	((__u64 *)entry->comm)[1] = from[1];
	entry->named_ns = call->start_ns;
}

static __noinline int search_sparse(const struct call *call, __u64 tag, __u32 generation)
{
	struct sparse_key key = { .group = call->group, .tag = tag };

	return sparse_index(&key, generation);
}

shared_inline bool find_sparse(const struct call *call, __u32 generation, __u64 cell,
			       struct tally *tally)
{
	__u64 tag = sparse_tag(call->site, cell / CHUNK_CELLS, bpf_get_smp_processor_id());
	int index = sparse_candidate(&call->group, tag, generation, 0);
	struct sparse_tally *entry = bpf_map_lookup_elem(&sparse, &index);

	/* The table is drained long before it is full, so the first try nearly always hits. */
	if (unlikely(!entry || READ_ONCE(entry->key.tag) != tag ||
		     !has_group(entry, &call->group))) {
		index = search_sparse(call, tag, generation);
		entry = bpf_map_lookup_elem(&sparse, &index);
		if (!entry)
			return false;
	}
	tally->entry = entry;
	tally->cell = &entry->cells[cell % CHUNK_CELLS];
	tally->sums = &entry->sums;
	return true;
}

shared_inline bool find_dense(__u32 index, __u64 cell, __u64 cells, struct tally *tally)
{
	struct dense_tally *entry = bpf_map_lookup_elem(&dense, &index);

	barrier_var(cell);
	if (unlikely(!entry || cell >= cells))
		return false;
	tally->cell = &entry->cells[cell];
	tally->sums = &entry->sums;
	return true;
}

/* Finds a cell of the call's site and group, in a generation that is 0 or 1. */
shared_inline bool tally_find(bool plain, const struct call *call, __u32 generation, __u64 cell,
			      struct tally *tally)
{
	__u32 index = call->site;

	tally->entry = NULL;
	if (plain)
		return find_dense(bpf_get_smp_processor_id() * GENERATIONS + generation, cell,
				  CELL_FIRST_ROW, tally);
	if (settings.sparse_bits && likely(find_sparse(call, generation, cell, tally)))
		return true;
	if (settings.sparse_bits)
		tally->shared = true;
	else
		index += bpf_get_smp_processor_id() * settings.sites;
	index = index * GENERATIONS + generation;
	return find_dense(index, cell, CELL_FIRST_ROW + settings.linear.rows, tally);
}

/* Adds to one cell, from any probe and for any task. */
__noinline int tally_add(const struct call *call, __u64 task, __u32 generation, __u32 cell,
			 __u64 amount)
{
	struct tally tally = {};

	if (!call || generation >= GENERATIONS ||
	    !tally_find(false, call, generation, cell, &tally))
		return 0;
	name_group(tally.entry, call, task);
	__sync_fetch_and_add(tally.cell, amount);
	return 0;
}

__noinline int raise_atomically(__u64 *highest, __u64 value)
{
#pragma nounroll
	for (int i = 0; highest && i < RAISE_TRIES; i++) {
		__u64 seen = READ_ONCE(*highest);

		if (seen >= value || __sync_val_compare_and_swap(highest, seen, value) == seen)
			break;
	}
	return 0;
}

shared_inline void tally_raise(const struct tally *tally, __u64 *highest, __u64 value)
{
	if (likely(value <= *highest))
		return;
	if (tally->shared)
		raise_atomically(highest, value);
	else
		*highest = value;
}

shared_inline void tally_sum(const struct tally *tally, __u64 *sum, __u64 amount)
{
	if (tally->shared)
		__sync_fetch_and_add(sum, amount);
	else
		*sum += amount;
}

/*
 * Counts a timed call in the cell of its bucket. One program does that for each site, and a CPU's
 * own tally is shared only if the kernel lets that program run twice at once on one CPU.
 */
shared_inline void tally_duration(const struct tally *tally, __u64 ns)
{
	tally_sum(tally, tally->cell, 1);
	tally_sum(tally, &tally->sums->total_ns, ns);
	tally_raise(tally, &tally->sums->max_ns, ns);
	tally_raise(tally, &tally->sums->inverted_min_ns, ~ns);
}
