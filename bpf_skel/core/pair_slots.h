/*
 * The open calls of the pairs that are paired by thread. Each has a slot in every task. The first
 * lies in the task's state. The others lie in the map of deep calls, from their first use until the
 * task ends.
 */
#pragma once

#include "bpf_skel/core/call.h"

/* As the stack of a struct deep_key. */
#define PAIR_CALLS CALL_STACKS

/* NULL if the task has not used the slot yet. The call is open if it has a start. */
shared_inline struct call *pair_slot(struct task_state *state, __u32 slot)
{
	return slot ? deep_call(state, PAIR_CALLS, slot) : &state->pair;
}

/* NULL if there is no room. */
shared_inline struct call *pair_slot_make(struct task_state *state, __u32 slot)
{
	struct call *call = pair_slot(state, slot);

	if (likely(call))
		return call;
	change_deep_call(state, PAIR_CALLS, slot, true);
	__sync_fetch_and_or(&state->deep_pairs, 1ULL << slot);
	return pair_slot(state, slot);
}

/* --why follows a task, and keeps its places, only while it has an open call. */
__noinline int deep_pair_start(struct task_state *state, __u32 slot, struct call *call)
{
	if (!settings.why || !state || !call)
		return 0;
	__sync_fetch_and_or(&state->open_deep_pairs, 1ULL << slot);
	account_start(state, call);
	if (state->open_deep_pairs == 1ULL << slot)
		state->deep_pairs_since_ns = call->start_ns;
	return 0;
}

__noinline int deep_pair_close(struct task_state *state, __u32 slot)
{
	if (settings.why && state)
		__sync_fetch_and_and(&state->open_deep_pairs, ~(1ULL << slot));
	return 0;
}

shared_inline void pair_slot_start(const struct hit *hit, __u32 slot, struct call *call)
{
	if (slot && has_account(hit))
		deep_pair_start(hit->state, slot, call);
	else
		call_start(hit, call);
}

/* Once the slot's call has been counted. */
shared_inline void pair_slot_close(struct task_state *state, __u32 slot, struct call *call)
{
	call->start_ns = 0;
	if (slot && settings.why)
		deep_pair_close(state, slot);
}

/* Ends the slot's call, if it has one, without a duration. */
__noinline int pair_slot_drop(struct task_state *state, __u32 slot, __u32 generation, __u32 outcome)
{
	struct call *call = state ? pair_slot(state, slot) : NULL;

	if (!call)
		return 0;
	call_drop(state, call, generation, outcome);
	pair_slot_close(state, slot, call);
	return 0;
}

static long free_deep_pair(__u32 slot, struct dropping *dropping)
{
	if (dropping->state->deep_pairs >> slot % 64 & 1) {
		pair_slot_drop(dropping->state, slot, dropping->generation, dropping->outcome);
		change_deep_call(dropping->state, PAIR_CALLS, slot, false);
	}
	return 0;
}

/* For a task that will make no more calls. */
shared_inline void pair_slots_free(struct task_state *state, __u32 generation, __u32 outcome)
{
	struct dropping dropping = { state, PAIR_CALLS, generation, outcome };

	if (settings.pair_slots)
		pair_slot_drop(state, 0, generation, outcome);
	if (settings.pair_slots > 1 && state->deep_pairs) {
		bpf_loop(settings.pair_slots, free_deep_pair, &dropping, 0);
		state->deep_pairs = 0;
	}
}
