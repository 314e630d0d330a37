/* Pairs the entries and the returns on one stack, whichever kind that is. */
#pragma once

#include "bpf_skel/user/goroutines.h"

#define TAIL_CALLS_MAX 8 /* timed functions that follow each other in one stack frame */

shared_inline bool has_same_frame(const struct call *call, const struct user_place *place)
{
	return call->user.sp == place->sp && call->user.return_address == place->return_address;
}

/*
 * A call of the thread's stack that lies below the stack pointer was probably left by an exception
 * or a longjmp. But it may be suspended, in a coroutine whose stack is an array on the thread's. So
 * it is kept as a roaming call, in case it returns, in place of an earlier one of its function.
 */
__noinline int set_aside(struct task_state *state, struct call *call, __u32 now)
{
	struct roaming_call *kept = NULL;
	__u32 depth, index = 0;

	if (!state || !call)
		return 0;
	depth = roaming_depth(call->user.sp);
#pragma nounroll
	for (; index < TAIL_CALLS_MAX && index < depth; index++) {
		kept = roaming_at(call->user.sp, index);
		if (kept && (kept->call.site == call->site ||
			     kept->call.user.return_address != call->user.return_address))
			break;
		kept = NULL;
	}
	if (kept)
		call_drop(state, &kept->call, now, CELL_MISSED);
	else if (index == depth && roaming_push(state, call->user.sp, depth))
		kept = roaming_at(call->user.sp, depth);
	if (!kept) {
		call_drop(state, call, now, CELL_MISSED);
		return 0;
	}
	kept->call = *call;
	kept->may_be_left = true;
	return 0;
}

/* For the loops over a stack's calls. */
struct user_calls {
	struct task_state *state;
	struct user_place *place;
	void *ctx;
};

static long pass_next(__u32 index, struct user_calls *search)
{
	struct user_place *place = search->place;
	struct call *top = place_call(search->state, place, 0);

	if (!top || top->user.sp > place->sp || (place->keeps_frame && has_same_frame(top, place)))
		return 1;
	if (!place->stack && top->user.sp < place->sp)
		set_aside(search->state, top, place->generation);
	else
		call_drop(search->state, top, place->generation, CELL_MISSED);
	place_pop(search->state, place);
	return 0;
}

/* Takes off the calls that the stack pointer has passed without a return. */
__noinline int pass_calls(struct task_state *state, struct user_place *place)
{
	struct user_calls search = { .state = state, .place = place };

	if (state && place)
		bpf_loop(CALL_DEPTH_MAX, pass_next, &search, 0);
	return 0;
}

/*
 * How many calls lie above the open one of the function that the task is in, which jumped to them;
 * or -1. Only on a thread's stack can it be in an outer frame.
 */
__noinline int find_own_call(struct task_state *state, const struct user_place *place)
{
#pragma nounroll
	for (int above = 0; state && place && above < TAIL_CALLS_MAX; above++) {
		const struct call *call = place_call(state, place, above);

		if (!call || (place->stack && call->user.sp > place->sp))
			break;
		if (call->site == place->site && call->user.sp >= place->sp)
			return above;
	}
	return -1;
}

/* Clears the way for the call of an entry. False if the entry only continues a call, as announced.
 */
__noinline int prepare_entry(struct task_state *state, struct user_place *place)
{
	struct call *own;
	bool is_in_frame;

	if (!state || !place)
		return false;
	own = place_call(state, place, find_own_call(state, place));
	is_in_frame = own && own->user.sp == place->sp;
	/* With another return address, a longjmp has left it, and this is a new call in its place.
	 */
	if (own && own->user.skip_sp == place->sp && (!is_in_frame || has_same_frame(own, place))) {
		own->user.skip_sp = 0;
		return false;
	}
	/* Other timed functions in this frame have ended by jumping here, unless it is a repeat. */
	place->keeps_frame = !is_in_frame;
	pass_calls(state, place);
	return true;
}

shared_inline void user_entry(const struct hit *hit, struct user_place *place)
{
	struct call *call;

	if (place_depth(hit->state, place) && !prepare_entry(hit->state, place))
		return;
	call = place_push(hit->state, place);
	if (!call) {
		call_miss(hit, CELL_MISSED);
		return;
	}
	if (!call_begin(hit, call))
		return;
	call_start(hit, call);
	if (follows_goroutines() && place->is_goroutine)
		goroutine_call_started(hit->state, place->stack, call);
}

shared_inline bool top_is_in_frame(struct task_state *state, const struct user_place *place)
{
	const struct call *top = place_call(state, place, 0);

	return top && has_same_frame(top, place);
}

/* Whether a return has a call to end, which is then the top one. It shows that deeper ones are
 * over. */
__noinline int prepare_return(struct task_state *state, struct user_place *place)
{
	if (!state || !place)
		return false;
	if (likely(top_is_in_frame(state, place)))
		return true;
	place->keeps_frame = true;
	pass_calls(state, place);
	if (top_is_in_frame(state, place))
		return true;
	if (place->stack)
		return false;
	/* It may have been set aside. */
	enter_roaming_stack(place, place->sp);
	return top_is_in_frame(state, place);
}

/* Ends the top call if it is in the place's frame, and returns whether another may be. */
__noinline int finish_top(bpf_user_pt_regs_t *ctx, struct task_state *state,
			  struct user_place *place)
{
	struct hit hit = { .in_user_code = true,
			   .ctx = ctx,
			   .current = bpf_get_current_task_btf() };
	struct call *top = state && place ? place_call(state, place, 0) : NULL;
	struct tally tally;

	if (!top || !has_same_frame(top, place))
		return false;
	hit.state = state;
	hit.generation = place->generation;
	hit.now_ns = place->now_ns;
	hit.left_its_task = place->stack;
	if (follows_goroutines() && place->is_goroutine) {
		enum goroutine_course course = goroutine_call_ends(state, place->stack, top);

		hit.left_its_task = course == GOROUTINE_LOST;
		hit.changed_task = course == GOROUTINE_MOVED;
	}
	call_finish(&hit, top, false, &tally);
	place_pop(state, place);
	if (follows_goroutines() && !place->depth && state->user.goroutine == place->stack)
		state->user.goroutine = 0;
	return place_depth(state, place) > 0;
}

static long finish_next(__u32 index, struct user_calls *search)
{
	return !finish_top(search->ctx, search->state, search->place);
}

/* A return ends the functions that jumped to this one too. */
shared_inline void user_return(const struct hit *hit, struct user_place *place)
{
	struct user_calls search = { hit->state, place, hit->ctx };

	place->now_ns = bpf_ktime_get_ns();
	if (prepare_return(hit->state, place))
		bpf_loop(CALL_DEPTH_MAX, finish_next, &search, 0);
}

/* The function is about to come to its own entry again, with the place's stack pointer. */
__noinline int user_jump(struct task_state *state, const struct user_place *place)
{
	struct call *call =
		state && place ? place_call(state, place, find_own_call(state, place)) : NULL;

	if (call)
		call->user.skip_sp = place->sp;
	return 0;
}

/*
 * The function is about to call a part that was split off it, and the place is that part's frame.
 * A coroutine's outer frames can't be found, so there an uncounted call stands in for the outer
 * one.
 */
__noinline int user_call(struct task_state *state, struct user_place *place)
{
	struct call *call;

	if (!state || !place)
		return 0;
	if (place->stack) {
		place->keeps_frame = false;
		pass_calls(state, place);
		call = place_push(state, place);
		if (!call)
			return 0;
		call->start_ns = 0;
		call->site = place->site;
	}
	return user_jump(state, place);
}
