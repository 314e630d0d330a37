/* A task's stacks of open calls. They are as deep as the map of deep calls has room. */
#pragma once

#include "bpf_skel/core/task.h"

/* In task_state.busy. The locks that a hash map takes for a probe are not the task's calls. */
#define BUSY_IN_MAP 0xffffffffU

struct deep_key {
	__u64 task;
	__u32 stack;
	__u32 index;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set for each run */
	__type(key, struct deep_key);
	__type(value, struct call);
} deep_calls SEC(".maps");

/* Keeps the compiler from moving other accesses of the state across the store. */
shared_inline void set_busy(struct task_state *state, __u32 busy)
{
	barrier();
	state->busy = busy;
	barrier();
}

shared_inline __u32 inline_calls(enum call_stack stack)
{
	return stack == KERNEL_CALLS ? KERNEL_CALLS_INLINE : USER_CALLS_INLINE;
}

shared_inline struct call *stack_bottom(struct task_state *state, enum call_stack stack)
{
	return stack == KERNEL_CALLS ? state->kernel_calls : state->user_calls;
}

static __noinline struct call *deep_call(const struct task_state *state, __u32 stack, __u32 index)
{
	struct deep_key key = { state->address, stack, index };

	return bpf_map_lookup_elem(&deep_calls, &key);
}

/* The call at this index from the bottom; NULL if it is a deep one and the map lacks it. */
shared_inline struct call *stack_at(struct task_state *state, enum call_stack stack, __u64 index)
{
	/* The verifier wants the very register that was checked to be used, and only afterwards. */
	barrier_var(index);
	if (unlikely(index >= inline_calls(stack)))
		return deep_call(state, stack, index);
	barrier_var(index);
	return stack_bottom(state, stack) + index;
}

/* The innermost open call, or NULL. */
shared_inline struct call *stack_top(struct task_state *state, enum call_stack stack)
{
	__u32 depth = state->depth[stack];

	/* Most calls are not nested, and this spares them the arithmetic. */
	if (likely(depth == 1))
		return stack_bottom(state, stack);
	return depth ? stack_at(state, stack, depth - 1) : NULL;
}

/* Makes room in the map for the call at this index, or frees that room. */
__noinline int change_deep_call(struct task_state *state, __u32 stack, __u32 index, bool add)
{
	static const struct call empty;
	struct deep_key key = { .stack = stack, .index = index };
	__u32 busy;

	if (!state)
		return 0;
	key.task = state->address;
	busy = state->busy;
	set_busy(state, BUSY_IN_MAP);
	if (add)
		bpf_map_update_elem(&deep_calls, &key, &empty, BPF_NOEXIST);
	else
		bpf_map_delete_elem(&deep_calls, &key);
	set_busy(state, busy);
	return 0;
}

/* A new innermost call, which the caller fills in; NULL if there is no room. */
shared_inline struct call *stack_push(struct task_state *state, enum call_stack stack)
{
	__u32 depth = state->depth[stack];
	struct call *call;

	if (likely(!depth)) {
		state->depth[stack] = 1;
		return stack_bottom(state, stack);
	}
	if (unlikely(depth >= inline_calls(stack)))
		change_deep_call(state, stack, depth, true);
	call = stack_at(state, stack, depth);
	if (likely(call))
		state->depth[stack] = depth + 1;
	return call;
}

/* The stack is not empty. The call that was on top must not be used afterwards. */
shared_inline void stack_pop(struct task_state *state, enum call_stack stack)
{
	__u32 index = state->depth[stack] - 1;

	state->depth[stack] = index;
	if (unlikely(index >= inline_calls(stack)))
		change_deep_call(state, stack, index, false);
}
