/*
 * Lists the calls that are open, for ptool to show those that are stuck. The tasks run on
 * meanwhile, so a call can be read while it is rewritten. ptool trusts what two searches agree on.
 */
#pragma once

#include "bpf_skel/core/keyed.h"
#include "bpf_skel/core/pair_slots.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct slow_record)); /* and the values, in each run */
} open_calls SEC(".maps");

/* The present search is for the calls that began after the first time, up to the second. */
__u64 open_calls_after_ns;
__u64 open_calls_until_ns;
__u32 open_calls_found;

/* The record of a call that the search is for, if there is room; else NULL. */
shared_inline struct slow_record *open_call_record(const struct call *call)
{
	__u64 start_ns = READ_ONCE(call->start_ns);
	struct slow_record *record;
	__u32 index;

	if (start_ns <= open_calls_after_ns || start_ns > open_calls_until_ns)
		return NULL;
	index = open_calls_found++;
	record = bpf_map_lookup_elem(&open_calls, &index);
	if (!record)
		return NULL;
	slow_record_begin(record, call);
	record->time_ns = start_ns;
	record->task = (struct slow_task){};
	record->task_address = 0;
	return record;
}

/* For a task that is known only by its address. */
shared_inline void slow_task_read(struct slow_task *into, struct task_struct *task)
{
	read_task_ids(task, &into->pid, &into->tid);
	BPF_CORE_READ_STR_INTO(&into->comm, task, comm);
}

/* Lists a call of the state's task, if the search is for it. */
__noinline int list_task_call(const struct task_state *state, const struct call *call, bool is_user)
{
	struct slow_record *record = NULL;

	if (state && call)
		record = open_call_record(call);
	if (!record)
		return 0;
	slow_task_read(&record->task, (struct task_struct *)state->address);
	record->task_address = state->address;
	if (settings.why)
		account_so_far(state, call, &record->account, &record->wait);
	if (!is_user)
		return 0;
	record->return_address = call->user.return_address;
	record->return_slot = call->user.sp;
	return 0;
}

static long list_kernel_call(__u32 index, struct task_state **state)
{
	return list_task_call(*state, stack_at(*state, KERNEL_CALLS, index), false);
}

static long list_user_call(__u32 index, struct task_state **state)
{
	return list_task_call(*state, stack_at(*state, USER_CALLS, index), true);
}

static long list_pair_call(__u32 slot, struct task_state **state)
{
	return list_task_call(*state, pair_slot(*state, slot), false);
}

/* A task keeps its state for a while after it has exited, and its user calls after an execve. */
__noinline int list_task_calls(struct task_state *state)
{
	struct task_struct *task = state ? (struct task_struct *)state->address : NULL;

	if (!state || !task || BPF_CORE_READ(task, exit_state))
		return 0;
	bpf_loop(state->depth[KERNEL_CALLS], list_kernel_call, &state, 0);
	if (state->exec_id == (__u32)BPF_CORE_READ(task, self_exec_id))
		bpf_loop(state->depth[USER_CALLS], list_user_call, &state, 0);
	bpf_loop(settings.pair_slots, list_pair_call, &state, 0);
	return 0;
}

static long list_slot(__u64 slot, void *unused)
{
	if (slot < SLOT_COUNT && slot_owners[slot])
		list_task_calls(slot_state(slot));
	return 0;
}

static long list_spare(void *map, const __u64 *task, struct task_state *state, void *unused)
{
	list_task_calls(state);
	return 0;
}

static long list_keyed_call(__u32 index, void *unused)
{
	const __u64 *tag = keyed_tags_at(index);
	const struct keyed_call *entry = tag && *tag ? keyed_entry(index) : NULL;
	struct slow_record *record = entry ? open_call_record(&entry->call) : NULL;

	if (!record)
		return 0;
	slow_task_of_owner(&record->task, &entry->owner);
	if (entry->owner.entry == index)
		copy_keyed_callers(index, &record->kernel);
	return 0;
}

/* Run by ptool. Returns how many calls there are, which may be more than it had room for. */
SEC("?raw_tp")
int BPF_PROG(ptool_open_calls, __u64 after_ns, __u64 until_ns)
{
	open_calls_after_ns = after_ns;
	open_calls_until_ns = until_ns;
	open_calls_found = 0;
	bpf_loop(SLOT_COUNT, list_slot, NULL, 0);
	if (has_spare_slots)
		bpf_for_each_map_elem(&spare_slots, list_spare, NULL, 0);
	if (settings.has_keys)
		bpf_loop(KEYED_ENTRIES, list_keyed_call, NULL, 0);
	return open_calls_found;
}
