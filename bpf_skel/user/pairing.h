/* Pairs the entries and the returns on one stack, whichever kind that is. */
#pragma once

#include "bpf_skel/user/goroutines.h"

#define TAIL_CALLS_MAX 8 /* timed functions that follow each other in one stack frame */

shared_inline bool has_same_frame(const struct call *call, const struct user_location *location)
{
	return call->user.sp == location->sp &&
	       call->user.return_address == location->return_address;
}

/*
 * A call of the thread's stack that lies below the stack pointer was probably left by an exception
 * or a longjmp. But it may be suspended, in a coroutine whose stack is an array on the thread's. So
 * it is kept as a roaming call, in case it returns, in place of an earlier one of its function.
 */
__noinline int set_aside(struct task_state *state, struct call *call, __u32 generation)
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
		call_drop(state, &kept->call, generation, CELL_MISSED);
	else if (index == depth && roaming_push(state, call->user.sp, depth))
		kept = roaming_at(call->user.sp, depth);
	if (!kept) {
		call_drop(state, call, generation, CELL_MISSED);
		return 0;
	}
	kept->call = *call;
	kept->may_be_left = true;
	return 0;
}

/* For the loops over a stack's calls. */
struct user_calls {
	struct task_state *state;
	struct user_location *location;
	void *ctx;
};

static long pass_next(__u32 index, struct user_calls *search)
{
	struct user_location *location = search->location;
	struct call *top = location_call(search->state, location, 0);

	if (!top || top->user.sp > location->sp ||
	    (location->keeps_frame && has_same_frame(top, location)))
		return 1;
	if (!location->stack && top->user.sp < location->sp)
		set_aside(search->state, top, location->generation);
	else
		call_drop(search->state, top, location->generation, CELL_MISSED);
	location_pop(search->state, location);
	return 0;
}

/* Takes off the calls that the stack pointer has passed without a return. */
__noinline int pass_calls(struct task_state *state, struct user_location *location)
{
	struct user_calls search = { .state = state, .location = location };

	if (state && location)
		bpf_loop(CALL_DEPTH_MAX, pass_next, &search, 0);
	return 0;
}

/*
 * How many calls lie above the open one of the function that the task is in, which jumped to them;
 * or -1. Only on a thread's stack can it be in an outer frame.
 */
__noinline int find_own_call(struct task_state *state, const struct user_location *location)
{
#pragma nounroll
	for (int above = 0; state && location && above < TAIL_CALLS_MAX; above++) {
		const struct call *call = location_call(state, location, above);

		if (!call || (location->stack && call->user.sp > location->sp))
			break;
		if (call->site == location->site && call->user.sp >= location->sp)
			return above;
	}
	return -1;
}

/*
 * Takes off the calls that an entry shows to be over. False if the entry is no new call, since
 * user_jump() has announced it.
 */
__noinline int prepare_entry(struct task_state *state, struct user_location *location)
{
	struct call *own;
	bool is_in_frame;

	if (!state || !location)
		return false;
	own = location_call(state, location, find_own_call(state, location));
	is_in_frame = own && own->user.sp == location->sp;
	/*
	 * If the frame has another return address now, a longjmp has left the call that announced
	 * this entry, and this is a new one.
	 */
	if (own && own->user.skip_sp == location->sp &&
	    (!is_in_frame || has_same_frame(own, location))) {
		own->user.skip_sp = 0;
		return false;
	}
	/* Other timed functions in this frame have ended by jumping here, unless it is a repeat. */
	location->keeps_frame = !is_in_frame;
	pass_calls(state, location);
	return true;
}

shared_inline void user_entry(const struct hit *hit, struct user_location *location)
{
	struct call *call;

	if (location_depth(hit->state, location) && !prepare_entry(hit->state, location))
		return;
	call = location_push(hit->state, location);
	if (!call) {
		call_miss(hit, CELL_MISSED);
		return;
	}
	if (!call_begin(hit, call))
		return;
	call_start(hit, call);
	if (follows_goroutines() && location->is_goroutine)
		goroutine_call_started(hit->state, location->stack, call);
}

shared_inline bool top_is_in_frame(struct task_state *state, const struct user_location *location)
{
	const struct call *top = location_call(state, location, 0);

	return top && has_same_frame(top, location);
}

/*
 * Takes off the calls that a return shows to be over. True if it has a call to end, which is then
 * the top one.
 */
__noinline int prepare_return(struct task_state *state, struct user_location *location)
{
	if (!state || !location)
		return false;
	if (likely(top_is_in_frame(state, location)))
		return true;
	location->keeps_frame = true;
	pass_calls(state, location);
	if (top_is_in_frame(state, location))
		return true;
	if (location->stack)
		return false;
	/* It may have been set aside. */
	enter_roaming_stack(location, location->sp);
	return top_is_in_frame(state, location);
}

/* Ends the top call if it is in the location's frame, and returns whether another may be. */
__noinline int finish_top(bpf_user_pt_regs_t *ctx, struct task_state *state,
			  struct user_location *location)
{
	struct hit hit = { .in_user_code = true,
			   .ctx = ctx,
			   .current = bpf_get_current_task_btf() };
	struct call *top = state && location ? location_call(state, location, 0) : NULL;
	struct tally tally;

	if (!top || !has_same_frame(top, location))
		return false;
	hit.state = state;
	hit.generation = location->generation;
	hit.now_ns = location->now_ns;
	hit.left_its_task = location->stack;
	if (follows_goroutines() && location->is_goroutine) {
		enum goroutine_course course = goroutine_call_ends(state, location->stack, top);

		hit.left_its_task = course == GOROUTINE_LOST;
		hit.changed_task = course == GOROUTINE_MOVED;
	}
	call_finish(&hit, top, false, &tally);
	location_pop(state, location);
	if (follows_goroutines() && !location->depth && state->user.goroutine == location->stack)
		state->user.goroutine = 0;
	return location_depth(state, location) > 0;
}

static long finish_next(__u32 index, struct user_calls *search)
{
	return !finish_top(search->ctx, search->state, search->location);
}

/* A return ends the functions that jumped to this one too. */
shared_inline void user_return(const struct hit *hit, struct user_location *location)
{
	struct user_calls search = { hit->state, location, hit->ctx };

	location->now_ns = bpf_ktime_get_ns();
	if (prepare_return(hit->state, location))
		bpf_loop(CALL_DEPTH_MAX, finish_next, &search, 0);
}

/* The function is about to come to its own entry again, with the location's stack pointer. */
__noinline int user_jump(struct task_state *state, const struct user_location *location)
{
	struct call *call = state && location
				    ? location_call(state, location, find_own_call(state, location))
				    : NULL;

	if (call)
		call->user.skip_sp = location->sp;
	return 0;
}

/*
 * The function is about to call a part that was split off it, and the location is that part's
 * frame. A coroutine's outer frames can't be found, so there an uncounted call stands in for the
 * outer one.
 */
__noinline int user_call(struct task_state *state, struct user_location *location)
{
	struct call *call;

	if (!state || !location)
		return 0;
	if (location->stack) {
		location->keeps_frame = false;
		pass_calls(state, location);
		call = location_push(state, location);
		if (!call)
			return 0;
		call->start_ns = 0;
		call->site = location->site;
	}
	return user_jump(state, location);
}
