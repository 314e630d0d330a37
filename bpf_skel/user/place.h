/* Where a task is in user code: on which stack, and so where its open calls are kept. */
#pragma once

#include "bpf_skel/user/roaming.h"

/* The kernel leaves at least this much room for the stack of a program's first thread. */
#define MAIN_STACK_SIZE (128 << 20)

/* So much below its own data is taken for a later thread's stack, until that is found. */
#define THREAD_STACK_SURE (256 << 10)

#define PF_FORKNOEXEC 0x40

/* Where x86 has the current goroutine, before the thread pointer, unless C has variables there. */
#define GOROUTINE_IN_TLS 8

struct task_struct___stack {
	unsigned int flags;
} __attribute__((preserve_access_index));

struct mm_struct___stack {
	unsigned long start_stack;
} __attribute__((preserve_access_index));

/*
 * It holds no pointers, so that global functions can take it. The verifier checks each of those
 * once, and would else follow every path through one into every path through the next.
 */
struct user_place {
	__u64 sp; /* in a goroutine, relative to the top of its stack, which Go moves */
	__u64 return_address;
	__u64 stack; /* a roaming one; 0 for the thread's own */
	__u64 now_ns; /* at a return */
	__u32 depth; /* of a roaming stack */
	__u32 site;
	__u32 generation;
	bool is_goroutine;
	bool keeps_frame; /* the calls in this very frame go on */
};

shared_inline void enter_roaming_stack(struct user_place *place, __u64 stack)
{
	place->stack = stack;
	place->depth = roaming_depth(stack);
}

static long note_thread_stack(struct task_struct *task, struct vm_area_struct *area, __u64 *low)
{
	*low = area->vm_start;
	return 0;
}

/*
 * A C library puts a later thread's own data at the top of the mapping that holds its stack, and a
 * child that such a thread forks goes on there. The search for the mapping fails while the mappings
 * are locked. It is then tried at the next hit, and this returns whether sp is near enough for now.
 */
__noinline int find_thread_stack(struct task_state *state, __u64 sp)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u64 top = ((const struct mm_struct___stack *)current->mm)->start_stack;
	__u64 low = 0, high = thread_pointer(current);
	bool is_first = current->pid == current->tgid;
	bool is_forked = ((const struct task_struct___stack *)current)->flags & PF_FORKNOEXEC;

	if (!state)
		return false;
	if ((!is_first || is_forked) && high &&
	    bpf_find_vma(current, high, note_thread_stack, &low, 0))
		return high - sp < THREAD_STACK_SURE || top - sp < MAIN_STACK_SIZE;
	if (is_first && (!low || sp < low || sp >= high)) {
		low = top - MAIN_STACK_SIZE;
		high = top;
	}
	state->user.stack_low = low;
	state->user.stack_high = high;
	return sp >= low && sp < high;
}

shared_inline bool on_thread_stack(struct task_state *state, __u64 sp)
{
	if (unlikely(!state->user.stack_high))
		return find_thread_stack(state, sp);
	return sp >= state->user.stack_low && sp < state->user.stack_high;
}

/* A runtime.g begins with the bounds of its stack. */
shared_inline bool try_goroutine(struct user_place *place, __u64 goroutine)
{
	__u64 bounds[2];

	if (bpf_probe_read_user(bounds, sizeof(bounds), (const void *)goroutine) ||
	    place->sp < bounds[0] || place->sp >= bounds[1])
		return false;
	place->sp -= bounds[1];
	place->is_goroutine = true;
	enter_roaming_stack(place, goroutine);
	return true;
}

/* Assembly may use the register for something else, as did all code before Go 1.17. */
shared_inline bool find_goroutine(struct user_place *place, __u64 candidate)
{
	__u64 in_tls = thread_pointer(bpf_get_current_task_btf()) - GOROUTINE_IN_TLS;

	return likely(try_goroutine(place, candidate)) ||
	       try_goroutine(place, read_user_word(in_tls));
}

/* Finds the stack of the place's sp. In Go's code, candidate is the goroutine register. */
__noinline int place_find_stack(struct task_state *state, struct user_place *place, bool in_go,
				__u64 candidate)
{
	if (!state || !place)
		return 0;
	place->stack = 0;
	place->is_goroutine = false;
	if (user_settings.has_go && in_go && find_goroutine(place, candidate))
		return 0;
	if (unlikely(!on_thread_stack(state, place->sp)))
		enter_roaming_stack(place, place->sp);
	return 0;
}

shared_inline __u32 place_depth(const struct task_state *state, const struct user_place *place)
{
	return place->stack ? place->depth : state->depth[USER_CALLS];
}

/* The open call that has so many above it; or NULL. */
shared_inline struct call *place_call(struct task_state *state, const struct user_place *place,
				      __u32 above)
{
	__u32 depth = place_depth(state, place);

	if (above >= depth)
		return NULL;
	if (place->stack)
		return (struct call *)roaming_at(place->stack, depth - 1 - above);
	return stack_at(state, USER_CALLS, depth - 1 - above);
}

shared_inline struct call *push_roaming(struct task_state *state, struct user_place *place)
{
	struct roaming_call *open;

	if (!roaming_push(state, place->stack, place->depth))
		return NULL;
	open = roaming_at(place->stack, place->depth++);
	if (!open)
		return NULL;
	open->tid = tid_of(bpf_get_current_task_btf());
	return &open->call;
}

/* A new innermost call in the place's frame; NULL if there is no room. */
shared_inline struct call *place_push(struct task_state *state, struct user_place *place)
{
	struct call *call =
		place->stack ? push_roaming(state, place) : stack_push(state, USER_CALLS);

	if (!call)
		return NULL;
	call->user.sp = place->sp;
	call->user.return_address = place->return_address;
	call->user.skip_sp = 0;
	return call;
}

shared_inline void place_pop(struct task_state *state, struct user_place *place)
{
	if (place->stack)
		roaming_pop(state, place->stack, place->depth--);
	else
		stack_pop(state, USER_CALLS);
}
