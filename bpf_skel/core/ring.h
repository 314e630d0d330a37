/*
 * Room in a ring buffer. Reserving it takes a spinlock, and a program can fire while that is held:
 * at the end of a wait for it, or at the return of the function that took it. If that program
 * reserved room too, the CPU would wait for itself. So a task reserves for one program at a time.
 */
#pragma once

#include "bpf_skel/core/call_stacks.h"

/* Whether a task that has no state is in ring_reserve(). It is never preempted there. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, bool);
} cpu_in_ring SEC(".maps");

/* NULL if there is no room, or if this program has interrupted one that is reserving some. */
shared_inline void *ring_reserve(void *ring, __u64 size)
{
	struct task_state *state = task_state_find(bpf_get_current_task_btf());
	bool *on_cpu = bpf_map_lookup_elem(&cpu_in_ring, &(__u32){ 0 });
	__u32 busy;
	void *room;

	if (!on_cpu || *on_cpu)
		return NULL;
	if (!state) {
		WRITE_ONCE(*on_cpu, true);
		room = bpf_ringbuf_reserve(ring, size, 0);
		WRITE_ONCE(*on_cpu, false);
		return room;
	}
	if (state->in_ring)
		return NULL;
	WRITE_ONCE(state->in_ring, true);
	/* The lock's functions are not calls of the task's. */
	busy = state->busy;
	set_busy(state, busy ?: BUSY_IN_MAP);
	room = bpf_ringbuf_reserve(ring, size, 0);
	set_busy(state, busy);
	WRITE_ONCE(state->in_ring, false);
	return room;
}
