/*
 * Room in a ring buffer. Reserving it takes a spinlock, and a program can fire while that is held:
 * at the end of a wait for it, or at the return of the function that took it. If that program
 * reserved room too, the CPU would wait for itself. So only one at a time may, on each CPU.
 */
#pragma once

#include "bpf_skel/core/stack.h"

/* How many programs on the CPU are in ring_reserve(). */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} ring_users SEC(".maps");

/* NULL if there is no room, or if another program on this CPU is reserving some. */
shared_inline void *ring_reserve(void *ring, __u64 size)
{
	struct task_state *state = task_state_find(bpf_get_current_task_btf());
	__u64 *users = bpf_map_lookup_elem(&ring_users, &(__u32){ 0 });
	bool is_idle = state && !state->busy;
	void *room = NULL;

	if (!users)
		return NULL;
	/* The lock's functions are not calls of the task's. */
	if (is_idle)
		set_busy(state, BUSY_IN_MAP);
	if (__sync_fetch_and_add(users, 1) == 0)
		room = bpf_ringbuf_reserve(ring, size, 0);
	__sync_fetch_and_add(users, -1);
	if (is_idle)
		set_busy(state, 0);
	return room;
}
