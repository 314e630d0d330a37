/*
 * The state of each watched task, which holds its open calls.
 *
 * A task claims a slot once, near the hash of its address, and from then on it is found by reading
 * a table that only changes when tasks come and go. The few that find no free slot nearby get
 * theirs from a hash map.
 *
 * Any CPU can find a task's state from the task's address, and add to it with atomic operations:
 * a state starts as zeros, never moves, is never rewritten as a whole, and lasts until the kernel
 * frees the task. The open calls belong to the task itself.
 */
#pragma once

#include "bpf_skel/core/clocks.h"

#define SLOT_BITS 12
#define SLOT_WAYS 4
#define SLOT_COUNT ((1 << SLOT_BITS) + SLOT_WAYS)

/* So many open calls lie in the state itself. Deeper ones are in a hash map. */
#define KERNEL_CALLS_INLINE 12
#define USER_CALLS_INLINE 7

/* An open call, of any kind. */
struct call {
	__u64 start_ns; /* 0 if the call is not counted */
	__u16 site;
	__u16 cpu;
	__u32 switches; /* of its task, when it began */
	__u32 migrations; /* likewise */
	__u32 values; /* the index of its block, if the run has such; see values.h */
	struct group_id group;
	union {
		struct {
			__u32 address; /* the low half of its place on the stack */
			__u32 key; /* by which its return finds it */
		} kernel;
		struct {
			__u64 sp;
			__u64 return_address;
			/* An entry at this stack pointer continues this call; or 0. */
			__u64 skip_sp;
		} user;
		struct {
			__u64 address;
			__u64 flags;
		} lock;
	};
	union {
		__u64 counters[PROG_METRICS_MAX]; /* of a BPF program */
		struct {
			struct account account; /* under --why */
			__u64 outer_lane; /* its task's lane before it began */
		};
	};
};

enum call_stack {
	KERNEL_CALLS, /* kernel functions and BPF programs */
	USER_CALLS,
	CALL_STACKS
};

/* What bpf_skel/user/ knows of a thread. An execve zeroes it. */
struct user_thread {
	__u64 stack_low; /* its own stack; zeros until that is found */
	__u64 stack_high;
	__u64 goroutine; /* under --why, the one that it runs, if that has open calls; else 0 */
	__u64 goroutine_since_ns; /* it has had open calls in this thread since then */
	bool has_roamed; /* it has opened a roaming call */
};

struct task_state {
	__u32 busy; /* which kernel probe the task is in; or 0 */
	__u32 depth[CALL_STACKS];
	__u32 stack_low; /* the task's own kernel stack, in low halves as in a call */
	__u32 stack_high;
	__u32 overruns; /* of the kernel's return stack, as last seen */
	__u32 exec_id; /* of the program that the user calls are in */
	__u32 lock_depth; /* under -e locks */
	bool in_ring; /* see ring.h */
	bool in_pair_probe[PAIR_NUMBERS];
	__u64 deep_pairs; /* a bit for each of its pairs' slots in the map of deep calls */
	__u64 open_deep_pairs; /* under --why, those of them that have an open call */
	__u64 deep_pairs_since_ns; /* none of those calls began earlier */
	__u64 address; /* of the task_struct */
	struct user_thread user;
	struct task_clocks clocks;
	struct call kernel_calls[KERNEL_CALLS_INLINE];
	struct call user_calls[USER_CALLS_INLINE];
	struct call pair; /* the first slot; see pair_slots.h */
} __attribute__((aligned(64)));

__u64 slot_owners[SLOT_COUNT] __attribute__((aligned(64)));

/*
 * A variable is quicker to reach than an element of a map. The last slot stays zeroed, as the model
 * of a spare one.
 */
static struct task_state slots[SLOT_COUNT + 1];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TASKS_MAX);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, struct task_state);
} spare_slots SEC(".maps");

/* Most runs never need one, and then nothing has to look in that map. */
static bool has_spare_slots;

/* The first slot that a task can have. */
shared_inline __u32 home_slot(const struct task_struct *task)
{
	return low_half(task) * GOLDEN_RATIO_32 >> (32 - SLOT_BITS);
}

/* False if the task has none of the slots. */
shared_inline bool find_slot(const struct task_struct *task, __u32 *slot)
{
	__u32 home = home_slot(task);
	const __u64 *owners = &slot_owners[home];

#pragma unroll
	for (int way = 0; way < SLOT_WAYS; way++) {
		*slot = home + way;
		if (owners[way] == (__u64)task)
			return true;
	}
	return false;
}

shared_inline struct task_state *slot_state(__u32 slot)
{
	return &slots[slot];
}

shared_inline struct task_state *spare_state(const struct task_struct *task)
{
	return unlikely(has_spare_slots) ? bpf_map_lookup_elem(&spare_slots, &task) : NULL;
}

/* The state of any task, on any CPU; NULL if it has none. */
shared_inline struct task_state *task_state_find(const struct task_struct *task)
{
	__u64 any_way;
	__u32 slot;

	if (!find_slot(task, &slot))
		return spare_state(task);
	/* Or the verifier would check all that follows once for each way. */
	any_way = slot;
	verifier_forget(any_way);
	if (any_way >= SLOT_COUNT)
		return NULL;
	barrier_var(any_way);
	return &slots[any_way];
}

/* SLOT_COUNT if all the task's ways are taken. */
shared_inline __u32 claim_slot(__u64 address, __u32 home)
{
#pragma unroll
	for (int way = 0; way < SLOT_WAYS; way++) {
		/* An interrupt may have claimed one for this task meanwhile. */
		__u64 owner = __sync_val_compare_and_swap(&slot_owners[home + way], 0, address);

		if (!owner || owner == address)
			return home + way;
	}
	return SLOT_COUNT;
}

/* Gives the current task its state, unless there is no room. */
__noinline int task_state_create(void)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u64 address = bpf_get_current_task();
	__u32 slot = claim_slot(address, home_slot(current));
	struct task_state *state = slot_state(slot);

	if (slot == SLOT_COUNT) {
		has_spare_slots = true;
		bpf_map_update_elem(&spare_slots, &address, state, BPF_NOEXIST);
		state = spare_state(current);
	}
	if (!state)
		return 0;
	state->address = address;
	state->stack_low = low_half(current->stack);
	state->stack_high = low_half((void *)bpf_task_pt_regs(current));
	if (bpf_core_field_exists(current->trace_overrun))
		state->overruns = current->trace_overrun.counter;
	return 0;
}

/* The current task's state, which it gets now if it had none. NULL if there is no room. */
static __noinline struct task_state *current_state(const struct task_struct *current)
{
	struct task_state *state = task_state_find(current);

	if (state)
		return state;
	task_state_create();
	return task_state_find(current);
}

/* Frees the state of a task that will never run again, and that has no open calls left. */
shared_inline void task_state_free(const struct task_struct *task, struct task_state *state)
{
	__u32 slot;

	if (!find_slot(task, &slot)) {
		bpf_map_delete_elem(&spare_slots, &task);
		return;
	}
	__builtin_memset(state, 0, __builtin_offsetof(struct task_state, kernel_calls));
	/* The exchange keeps the next owner from seeing what was there before the zeros. */
	if (slot < SLOT_COUNT)
		__sync_lock_test_and_set(&slot_owners[slot], 0);
}

/* False too for a lone call that a filter has left out. */
shared_inline bool may_hold_counted_call(__u32 depth, const struct call *bottom)
{
	return depth > 1 || (depth && bottom->start_ns);
}

/* Under --why, a task's clocks run while this is true. */
shared_inline bool task_has_open_calls(const struct task_state *state)
{
	return may_hold_counted_call(state->depth[KERNEL_CALLS], state->kernel_calls) ||
	       may_hold_counted_call(state->depth[USER_CALLS], state->user_calls) ||
	       state->pair.start_ns || state->user.goroutine ||
	       (settings.pair_slots > 1 && state->open_deep_pairs);
}

shared_inline __u64 earlier_start(__u64 start_ns, __u32 depth, const struct call *bottom)
{
	if (!may_hold_counted_call(depth, bottom))
		return start_ns;
	return bottom->start_ns < start_ns ? bottom->start_ns : start_ns;
}

/* When the task's outermost open call began. 0 if that is not known. */
shared_inline __u64 oldest_call_start(const struct task_state *state)
{
	__u64 start_ns = state->pair.start_ns ?: ~0ULL;

	start_ns = earlier_start(start_ns, state->depth[KERNEL_CALLS], state->kernel_calls);
	start_ns = earlier_start(start_ns, state->depth[USER_CALLS], state->user_calls);
	if (state->user.goroutine && state->user.goroutine_since_ns < start_ns)
		start_ns = state->user.goroutine_since_ns;
	if (state->open_deep_pairs && state->deep_pairs_since_ns < start_ns)
		start_ns = state->deep_pairs_since_ns;
	return start_ns == ~0ULL ? 0 : start_ns;
}

shared_inline bool on_task_stack(const struct task_state *state, __u32 address)
{
	return address - state->stack_low < state->stack_high - state->stack_low;
}
