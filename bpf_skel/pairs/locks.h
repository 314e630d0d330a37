/*
 * -e locks: each wait for a kernel lock. Waits nest, as when a mutex's own spinlock is contended
 * or an interrupt lands in a wait, so a task has a stack of them.
 */
#pragma once

#include "bpf_skel/core/locks.h"
#include "bpf_skel/pairs/subjects.h"

/* The variables of the kernel and its modules lie this near to each other. */
#define IMAGE_REACH (1ULL << 31)

shared_inline bool may_be_variable(__u64 address)
{
	const struct task_struct___pairs *current = (const void *)bpf_get_current_task_btf();
	__u64 known_variable = address_of(current->sched_class);

	return address - known_variable + IMAGE_REACH < 2 * IMAGE_REACH;
}

/*
 * A lock in a kernel variable has a subject of its own. Other locks share one if they are of one
 * kind and have the same callers.
 */
static __noinline __u32 subject_of_lock(void *ctx, __u64 address, __u32 flags)
{
	const struct lock_identity lock = { .address = address, .flags = flags };
	__u64 stack[LOCK_FRAMES] = {}, key = lock.flags;
	struct subject *subject;
	int found;

	if (may_be_variable(lock.address)) {
		key = lock.address;
	} else if (!(lock.flags & LOCK_OWN_MMAP)) {
		bpf_get_stack(ctx, stack, sizeof(stack), 0);
#pragma unroll
		for (int i = 0; i < LOCK_FRAMES; i++)
			key = (key ^ stack[i]) * 0x100000001b3ULL;
	}
	found = subject_find(loaded_constant(PAIR_SITE), key);
	subject = new_subject(found);
	if (subject) {
		subject->lock = lock;
		subject->time_ns = bpf_ktime_get_ns();
		bpf_get_stack(ctx, subject->stack, sizeof(subject->stack), 0);
	}
	return (__u16)found;
}

/* The level of the task's innermost wait for the lock; or -1. */
__noinline int find_lock_wait(struct task_state *state, __u64 lock, __u32 first_slot)
{
#pragma unroll
	for (int level = LOCK_LEVELS - 1; level >= 0; level--) {
		const struct call *call;

		if (!state || (__u32)level >= state->lock_depth)
			continue;
		call = pair_slot(state, first_slot + level);
		if (call && call->lock.address == lock)
			return level;
	}
	return -1;
}

/* The waits from this level on are over, and the kernel has skipped their ends. */
shared_inline void miss_lock_waits(const struct hit *hit, __u32 from)
{
	for (__u32 level = 0; level < LOCK_LEVELS; level++) {
		if (level >= from && level < hit->state->lock_depth)
			pair_slot_drop(hit->state, loaded_constant(PAIR_SLOT) + level,
				       hit->generation, CELL_MISSED);
	}
	hit->state->lock_depth = from;
}

/* An rt_mutex or a semaphore begins with its own spinlock, which so has the same address. */
shared_inline bool is_inner_spinlock(const struct hit *hit, __u32 level, __u64 flags)
{
	const struct call *outer = pair_slot(hit->state, loaded_constant(PAIR_SLOT) + level);

	return flags == LOCK_SPINS && outer && outer->lock.flags != LOCK_SPINS;
}

shared_inline void begin_lock_wait(struct hit *hit, struct lock_identity lock)
{
	int level = find_lock_wait(hit->state, lock.address, loaded_constant(PAIR_SLOT));
	struct lock_wait wait = { .lock = lock.address, .flags = lock.flags & ~LOCK_OWN_MMAP };
	struct call *call;

	/* A wait for a mutex begins again whenever it changes between spinning and sleeping. */
	if (level >= 0 && (lock.flags & LOCK_MUTEX))
		return;
	if (level >= 0 && !is_inner_spinlock(hit, level, wait.flags))
		miss_lock_waits(hit, level);
	if (hit->state->lock_depth >= LOCK_LEVELS) {
		hit->has_no_room = true;
		return;
	}
	if (loaded_constant(PAIR_FILLS_SOURCE)) {
		describe_other(&wait.holder, lock_holder(lock));
		wait.has_no_holder = !wait.holder.task;
	}
	hit->source = &wait;
	hit->subject = subject_of_lock(hit->ctx, lock.address, lock.flags);
	call = thread_begin(hit, loaded_constant(PAIR_SLOT) + hit->state->lock_depth);
	if (!call)
		return;
	call->lock.address = lock.address;
	call->lock.flags = wait.flags;
	hit->state->lock_depth++;
}

/* The record's second value is an int, and the raw tracepoint's a word that holds one. */
shared_inline __u32 second_value(const __u32 *ctx)
{
	__u32 value;

	if (!loaded_constant(PAIR_HAS_RECORD))
		return ctx[2];
	value = ctx[4];
	barrier_var(value);
	return value;
}

SEC("?deferred")
int ptool_lock_wait(void *ctx)
{
	struct hit hit = thread_hit(ctx, false);

	if (is_ring_lock(event_word(ctx, 0), second_value(ctx)))
		return KEEP_EVENT;
	if (thread_enter(&hit, true)) {
		begin_lock_wait(&hit, identify_lock(event_word(ctx, 0), second_value(ctx)));
		thread_leave(&hit);
	}
	call_miss_if_no_room(&hit);
	return KEEP_EVENT;
}

SEC("?deferred")
int ptool_lock_got(void *ctx)
{
	struct hit hit = thread_hit(ctx, false);
	struct pair_result end = { (__s32)second_value(ctx) };
	int level;

	if (!thread_enter(&hit, false))
		return KEEP_EVENT;
	hit.source = &end;
	level = find_lock_wait(hit.state, event_word(ctx, 0), loaded_constant(PAIR_SLOT));
	if (level >= 0) {
		thread_end(&hit, loaded_constant(PAIR_SLOT) + level);
		miss_lock_waits(&hit, level);
	}
	thread_leave(&hit);
	return KEEP_EVENT;
}
