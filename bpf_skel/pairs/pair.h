/* What all kinds of pairs do at their two events, whether they are paired by thread or by key. */
#pragma once

#include "bpf_skel/core/keyed.h"
#include "bpf_skel/core/pair_slots.h"
#include "bpf_skel/pairs/shared.h"

/* A program that perf runs must return this, or the event is hidden from everyone else. */
#define KEEP_EVENT 1

struct task_struct___pairs {
	unsigned int __state;
	unsigned int on_cpu; /* libbpf narrows an unsigned load, and newer kernels have a byte */
	const void *sched_class;
} __attribute__((preserve_access_index));

/* An event's argument by its position. perf's record has a word of its own before them. */
shared_inline __u64 event_word(const __u64 *ctx, int position)
{
	__u64 word;

	if (!loaded_constant(PAIR_HAS_RECORD))
		return ctx[position];
	word = ctx[position + 1];
	/* The verifier refuses a context whose offset the compiler has picked at run time. */
	barrier_var(word);
	return word;
}

shared_inline void count_without_room(void)
{
	count_unopened(loaded_constant(PAIR_SITE), READ_ONCE(current_generation), CELL_MISSED);
}

/* For a pair of one thread. plain is false if the kind of call never is. */
shared_inline struct hit thread_hit(void *ctx, bool plain)
{
	return (struct hit){ .plain = plain && loaded_constant(PAIR_IS_PLAIN),
			     .checks_skips = settings.preempts,
			     .ctx = ctx,
			     .current = bpf_get_current_task_btf(),
			     .site = loaded_constant(PAIR_SITE) };
}

/*
 * False if there is nothing to do. Else thread_leave() must follow. A probe that interrupts one of
 * the same pair must keep off the task's call.
 *
 * Here and below, a beginning that gets no call sets has_no_room, and the program counts it last.
 */
shared_inline bool thread_enter(struct hit *hit, bool begins)
{
	if (!hit_open(hit, !begins)) {
		hit->has_no_room &= begins;
		return false;
	}
	if (unlikely(hit->state->in_pair_probe[loaded_constant(PAIR_NUMBER)])) {
		hit->has_no_room = begins;
		return false;
	}
	hit->state->in_pair_probe[loaded_constant(PAIR_NUMBER)] = true;
	barrier();
	return true;
}

shared_inline void thread_leave(const struct hit *hit)
{
	barrier();
	hit->state->in_pair_probe[loaded_constant(PAIR_NUMBER)] = false;
}

/* The slot's new call, which is open if it counts; or NULL. One that was still open is missed. */
shared_inline struct call *thread_begin(struct hit *hit, __u32 slot)
{
	struct call *call = pair_slot_make(hit->state, slot);

	if (unlikely(!call)) {
		hit->has_no_room = true;
		return NULL;
	}
	call_drop(hit->state, call, hit->generation, CELL_MISSED);
	if (call_begin(hit, call))
		pair_slot_start(hit, slot, call);
	else
		pair_slot_close(hit->state, slot, call);
	return call;
}

/* An end without a beginning is not a call. */
shared_inline void thread_end(struct hit *hit, __u32 slot)
{
	struct call *call = pair_slot(hit->state, slot);
	struct tally tally;

	if (!call)
		return;
	call_finish(hit, call, false, &tally);
	pair_slot_close(hit->state, slot, call);
}

shared_inline struct hit keyed_hit(void *ctx, struct task_struct *task)
{
	return (struct hit){ .plain = loaded_constant(PAIR_IS_PLAIN),
			     .is_keyed = true,
			     .ctx = ctx,
			     .current = task,
			     .generation = READ_ONCE(current_generation),
			     .site = loaded_constant(PAIR_SITE) };
}

/* Whether the current task's keyed calls count. */
shared_inline bool current_is_wanted(void)
{
	if (!loaded_constant(PAIR_IGNORES_TASKS) &&
	    (!task_is_watched(bpf_get_current_task_btf()) || is_held_command()))
		return false;
	return cpu_and_cgroup_count();
}

shared_inline void describe_owner(struct call_owner *owner, struct task_struct *task)
{
	owner->task = address_of(task);
	owner->cgroup = task->cgroups->dfl_cgrp->kn->id;
	owner->pid = pid_of(task);
	owner->tid = tid_of(task);
	owner->cpu = task->thread_info.cpu;
	owner->global_tid = task->pid;
	bpf_core_read(owner->comm, COMM_SIZE, &task->comm);
}

/* The task can be any address, such as one that a lock holds. */
shared_inline void describe_other(struct other_task *other, struct task_struct *task)
{
	other->task = address_of(task);
	read_task_ids(task, &other->pid, &other->tid);
	bpf_core_read(other->comm, COMM_SIZE, &task->comm);
}

/* Some beginnings never end, and must not keep the places for user stacks for good. */
#define USER_STACK_HOLD_NS (10 * 1000000000ULL)

/* The entry's call gets no user stack if another entry has the place for it. */
__noinline int keyed_keep_user_stack(__u32 index)
{
	struct keyed_user_stack *kept = keyed_user_stack(index);
	const __u64 *holder_tag;
	__u64 holder;

	if (!kept)
		return 0;
	holder = READ_ONCE(kept->holder);
	holder_tag = holder && holder != index + 1 ? keyed_tags_at(holder - 1) : NULL;
	if (holder_tag && READ_ONCE(*holder_tag) &&
	    bpf_ktime_get_ns() < kept->stack.time_ns + USER_STACK_HOLD_NS)
		return 0;
	if (__sync_val_compare_and_swap(&kept->holder, holder, index + 1) == holder)
		user_stack_copy(&kept->stack);
	return 0;
}

/* These two note in a busy entry that its call comes from the current task. */
shared_inline void keyed_note_owner(int index, struct keyed_call *entry)
{
	if (!loaded_constant(PAIR_NEEDS_OWNER))
		return;
	describe_owner(&entry->owner, bpf_get_current_task_btf());
	entry->owner.entry = index;
}

shared_inline void keyed_note_stacks(void *ctx, int index, bool in_user_code)
{
	struct kernel_stack *callers = keyed_kernel_stack(index);

	if (!callers)
		return;
	callers->count = 0;
	if (!in_user_code)
		record_kernel_callers(ctx, callers);
	keyed_keep_user_stack(index);
}

/* As call_begin(), in a busy entry, which has its owner if that is needed. */
shared_inline bool keyed_begin(struct hit *hit, struct keyed_call *entry)
{
	hit->owner = &entry->owner;
	return call_begin(hit, &entry->call);
}
