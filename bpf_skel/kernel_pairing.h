/*
 * Pairs the entries and returns of code in the kernel, on the task's stack of kernel calls.
 *
 * The kernel can skip either half of a call, and a half that is left alone counts as one missed
 * call. A call that interrupts a probe of its task is missed too, since the stack is in use.
 */
#pragma once

#include "bpf_skel/core/call.h"

#define KERNEL_STACK_MIN (1U << 14) /* bytes */

/* In task_state.busy. */
#define BUSY_ENTERING(site) (2 * (site) + 1)
#define BUSY_RETURNING(site) (2 * (site) + 2)

/* Where a probe fires. */
struct kernel_location {
	__u32 address; /* the low half of the call's place on the stack */
	__u32 key; /* the same at its entry and return, and no other open call of the site has it */
};

shared_inline bool is_call(const struct call *call, __u32 key, __u32 site)
{
	return call->kernel.key == key && call->site == site;
}

/* A search of a task's open calls, on behalf of a probe of site. */
struct call_search {
	struct task_state *state;
	__u32 address;
	__u32 key;
	__u32 site;
	__u32 generation;
};

/* Whether an open call must be over, now that another one begins. */
shared_inline bool is_over(const struct call *call, const struct call_search *entry)
{
	bool call_in_task = on_task_stack(entry->state, call->kernel.address);
	bool now_in_task = on_task_stack(entry->state, entry->address);

	/* The call was in an interrupt, and the task runs its own code again. */
	if (now_in_task && !call_in_task)
		return true;
	/* An interrupt has come on top of the call. */
	if (!now_in_task && call_in_task)
		return false;
	/* A function that ends by jumping to another one leaves it its place. */
	if (call->kernel.address == entry->address)
		return is_call(call, entry->key, entry->site);
	/* The stack grows down, so a call that lies below this one has been left. */
	return entry->address - call->kernel.address < KERNEL_STACK_MIN;
}

static long drop_if_over(__u32 index, struct call_search *search)
{
	const struct call *top = stack_top(search->state, KERNEL_CALLS);

	if (!top || !is_over(top, search))
		return 1;
	skips_note_lone_half(search->state, top->kernel.address);
	drop_top(search->state, KERNEL_CALLS, search->generation, CELL_NO_RETURN);
	return 0;
}

/* Counts the calls whose returns were skipped. */
__noinline int drop_calls_that_are_over(struct task_state *state, __u32 address, __u32 key,
					__u32 site, __u32 generation)
{
	struct call_search search = { state, address, key, site, generation };

	if (state)
		bpf_loop(CALL_DEPTH_MAX, drop_if_over, &search, 0);
	return 0;
}

static long stop_at_call(__u32 above, struct call_search *search)
{
	__u32 index = search->state->depth[KERNEL_CALLS] - 1 - above;
	const struct call *call = stack_at(search->state, KERNEL_CALLS, index);

	return call && is_call(call, search->key, search->site);
}

/* If a call is open, drops those above it, whose returns were skipped, and returns true. */
__noinline int uncover_call(struct task_state *state, __u32 key, __u32 site, __u32 generation)
{
	struct call_search search = { .state = state, .key = key, .site = site };
	__u32 depth, visited;

	if (!state)
		return false;
	/* The search goes one step past the bottom if it finds nothing. */
	depth = state->depth[KERNEL_CALLS];
	visited = bpf_loop(depth + 1, stop_at_call, &search, 0);
	if (visited > depth)
		return false;
	calls_drop(state, KERNEL_CALLS, visited - 1, generation, CELL_NO_RETURN);
	return true;
}

/* An entry has fired while the task was in a probe already. */
shared_inline void enter_during_probe(const struct hit *hit, __u32 address)
{
	__u32 busy = hit->state->busy;

	/* The probe made this call itself. */
	if (busy == BUSY_IN_MAP && on_task_stack(hit->state, address))
		return;
	/* The kernel will skip this call's return, since it is running that program. */
	if (busy == BUSY_RETURNING(hit->site))
		call_miss(hit, CELL_NO_RETURN);
	else
		call_miss(hit, CELL_MISSED);
}

/*
 * A new call on the task's stack, or NULL. The caller begins it, and then calls kernel_leave().
 * A call that finds no room is counted at its return.
 */
shared_inline struct call *kernel_enter(const struct hit *hit, struct kernel_location location)
{
	struct task_state *state = hit->state;
	struct call *call;

	if (unlikely(state->busy)) {
		enter_during_probe(hit, location.address);
		return NULL;
	}
	set_busy(state, BUSY_ENTERING(hit->site));
	if (unlikely(state->depth[KERNEL_CALLS]))
		drop_calls_that_are_over(state, location.address, location.key, hit->site,
					 hit->generation);
	call = stack_push(state, KERNEL_CALLS);
	if (unlikely(!call)) {
		set_busy(state, 0);
		return NULL;
	}
	call->kernel.address = location.address;
	call->kernel.key = location.key;
	return call;
}

shared_inline void kernel_leave(const struct hit *hit)
{
	set_busy(hit->state, 0);
}

/* The call that returns, or NULL. The caller ends it, and then calls kernel_close(). */
shared_inline struct call *kernel_return(const struct hit *hit, __u32 key)
{
	struct task_state *state = hit->state;
	struct call *call;

	if (unlikely(state->busy)) {
		/* During any other probe, this call's entry has run and has counted it. */
		if (state->busy == BUSY_ENTERING(hit->site))
			call_miss(hit, CELL_NO_ENTRY);
		return NULL;
	}
	set_busy(state, BUSY_RETURNING(hit->site));
	call = stack_top(state, KERNEL_CALLS);
	if (likely(call && (hit->plain ? call->kernel.key == key : is_call(call, key, hit->site))))
		return call;
	call = NULL;
	if (uncover_call(state, key, hit->site, hit->generation))
		call = stack_top(state, KERNEL_CALLS);
	if (!call) {
		skips_note_lone_half(state, key);
		call_miss(hit, CELL_NO_ENTRY);
		kernel_leave(hit);
	}
	return call;
}

shared_inline void kernel_close(const struct hit *hit)
{
	stack_pop(hit->state, KERNEL_CALLS);
	kernel_leave(hit);
}
