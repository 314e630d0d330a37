/*
 * A task's waits for kernel locks. The scheduler's programs count the time that it sleeps in one;
 * the rest is spinning, and is counted here. One wait can begin several times, and other waits
 * can lie within it, so only the outermost is followed.
 */
#pragma once

#include "bpf_skel/core/locks.h"
#include "bpf_skel/why/cpu.h"

SEC("?raw_tp")
int BPF_PROG(ptool_lock_in, __u64 address, __u32 flags)
{
	struct task_state *state = state_if_in_call(bpf_get_current_task_btf());
	struct task_clocks *clocks;
	struct task_struct *holder;

	if (!state || is_ring_lock(address, flags))
		return 0;
	clocks = &state->clocks;
	/* An interrupt's waits are part of the interrupt. */
	if (clocks->lock_wait.begin_ns || clocks->interrupts[SOFT_INTERRUPT].begin_ns ||
	    clocks->interrupts[HARD_INTERRUPT].begin_ns)
		return 0;
	clocks->lock = identify_lock(address, flags);
	span_open(clocks, &clocks->lock_wait);
	holder = lock_holder(clocks->lock);
	clocks->lock_holder.role = ACTOR_NONE;
	if (holder)
		describe_task(&clocks->lock_holder, ACTOR_LOCK_HOLDER, (__u64)holder);
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(ptool_lock_out, __u64 address)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct task_state *state = task_state_find(current);
	struct place_record *place;
	__u64 now_ns, ns, weight_ns;

	if (!state || !state->clocks.lock_wait.begin_ns || state->clocks.lock.address != address)
		return 0;
	now_ns = bpf_ktime_get_ns();
	ns = span_close(&state->clocks, &state->clocks.lock_wait, CAUSE_LOCK, now_ns);
	weight_ns = wait_weight(&state->clocks, ns, now_ns);
	place = weight_ns ? place_open(state, WHY_PLACE, CAUSE_LOCK, now_ns) : NULL;
	if (!place)
		return 0;
	place_set_time(place, ns, weight_ns);
	place->lock = state->clocks.lock;
	place->by = state->clocks.lock_holder;
	place_take_stack(place, ctx);
	place->position = want_user_stack(state, current);
	why_record_send(place);
	send_wanted_user_stack(state);
	return 0;
}
