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
struct user_location {
	__u64 sp; /* in a goroutine, relative to the top of its stack, which Go moves */
	__u64 return_address;
	__u64 stack; /* a roaming one; 0 for the thread's own */
	__u64 now_ns; /* at a return */
	__u32 depth; /* of a roaming stack */
	__u32 site;
	__u32 generation;
	bool is_goroutine;
	bool in_go; /* Go's code has a goroutine, but that cannot be read while its page moves */
	bool keeps_frame; /* the calls in this very frame go on */
};

shared_inline void enter_roaming_stack(struct user_location *location, __u64 stack)
{
	location->stack = stack;
	location->depth = roaming_depth(stack);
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
shared_inline bool try_goroutine(struct user_location *location, __u64 goroutine)
{
	__u64 bounds[2];

	if (bpf_probe_read_user(bounds, sizeof(bounds), (const void *)goroutine) ||
	    location->sp < bounds[0] || location->sp >= bounds[1])
		return false;
	location->sp -= bounds[1];
	location->is_goroutine = true;
	enter_roaming_stack(location, goroutine);
	return true;
}

/* Assembly may use the register for something else, as did all code before Go 1.17. */
shared_inline bool find_goroutine(struct user_location *location, __u64 candidate)
{
	__u64 in_tls = thread_pointer(bpf_get_current_task_btf()) - GOROUTINE_IN_TLS;

	return likely(try_goroutine(location, candidate)) ||
	       try_goroutine(location, read_user_word(in_tls));
}

/* Finds the stack of the location's sp. In Go's code, candidate is the goroutine register. */
__noinline int location_find_stack(struct task_state *state, struct user_location *location,
				   bool in_go, __u64 candidate)
{
	if (!state || !location)
		return 0;
	location->stack = 0;
	location->is_goroutine = false;
	location->in_go = user_settings.has_go && in_go;
	if (user_settings.has_go && in_go && find_goroutine(location, candidate))
		return 0;
	if (unlikely(!on_thread_stack(state, location->sp)))
		enter_roaming_stack(location, location->sp);
	return 0;
}

shared_inline __u32 location_depth(const struct task_state *state,
				   const struct user_location *location)
{
	return location->stack ? location->depth : state->depth[USER_CALLS];
}

/* The open call that has so many above it; or NULL. */
shared_inline struct call *location_call(struct task_state *state,
					 const struct user_location *location, __u32 above)
{
	__u32 depth = location_depth(state, location);

	if (above >= depth)
		return NULL;
	if (location->stack)
		return (struct call *)roaming_at(location->stack, depth - 1 - above);
	return stack_at(state, USER_CALLS, depth - 1 - above);
}

shared_inline struct call *push_roaming(struct task_state *state, struct user_location *location)
{
	struct roaming_call *open;

	if (!roaming_push(state, location->stack, location->depth))
		return NULL;
	open = roaming_at(location->stack, location->depth++);
	if (!open)
		return NULL;
	open->tid = tid_of(bpf_get_current_task_btf());
	/* Its return will look for it in the goroutine, so it must not pass for a stuck call. */
	open->may_be_left = location->in_go && !location->is_goroutine;
	return &open->call;
}

/* A new innermost call in the location's frame; NULL if there is no room. */
shared_inline struct call *location_push(struct task_state *state, struct user_location *location)
{
	struct call *call =
		location->stack ? push_roaming(state, location) : stack_push(state, USER_CALLS);

	if (!call)
		return NULL;
	call->user.sp = location->sp;
	call->user.return_address = location->return_address;
	call->user.skip_sp = 0;
	return call;
}

shared_inline void location_pop(struct task_state *state, struct user_location *location)
{
	if (location->stack)
		roaming_pop(state, location->stack, location->depth--);
	else
		stack_pop(state, USER_CALLS);
}
