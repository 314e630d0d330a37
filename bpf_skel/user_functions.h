/*
 * User functions. An entry is paired with a return instruction by the stack pointer and the return
 * address that it points to. Nothing on the target's stack is changed.
 */
#pragma once

#include "bpf_skel/core/call.h"
#include "bpf_skel/core/uprobe_cookie.h"

#define TAIL_CALLS_MAX 8 /* timed functions that follow each other in one stack frame */

/* Stays empty. See forbid_shared_stack(). */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} no_programs SEC(".maps");

/* The uprobes are being removed, one by one, and those that are left would pair calls wrongly. */
__u32 uprobes_ended;

/* Where a task is, for the loops over its calls. */
struct user_place {
	struct hit hit;
	__u64 sp;
	__u64 return_address;
};

shared_inline bool has_same_frame(const struct call *call, const struct user_place *place)
{
	return call->user.sp == place->sp && call->user.return_address == place->return_address;
}

/* A return ends the function that jumped to this one too, and shows that deeper calls are over. */
static long close_at_return(__u32 index, struct user_place *place)
{
	struct hit hit = place->hit;
	struct call *top = stack_top(hit.state, USER_CALLS);
	struct tally tally;

	if (!top || top->user.sp > place->sp)
		return 1;
	hit.in_user_code = true;
	hit.plain = hit.checks_skips = false;
	if (has_same_frame(top, place))
		call_finish(&hit, top, false, &tally);
	else
		call_drop(hit.state, top, hit.generation, CELL_MISSED);
	stack_pop(hit.state, USER_CALLS);
	return 0;
}

static long close_at_entry(__u32 index, struct user_place *place)
{
	const struct hit *hit = &place->hit;
	const struct call *top = stack_top(hit->state, USER_CALLS);

	if (!top || top->user.sp > place->sp)
		return 1;
	/* Another timed function has ended by jumping here. */
	if (has_same_frame(top, place) && top->site != hit->site)
		return 1;
	drop_top(hit->state, USER_CALLS, hit->generation, CELL_MISSED);
	return 0;
}

/* At exit, a call that is no longer on the stack was left by an exception or a longjmp. */
static long close_at_exit(__u32 index, struct user_place *place)
{
	const struct hit *hit = &place->hit;
	const struct call *top = stack_top(hit->state, USER_CALLS);
	bool left;

	if (!top)
		return 1;
	left = top->user.sp < place->sp ||
	       read_return_address(hit->current, top->user.sp) != top->user.return_address;
	drop_top(hit->state, USER_CALLS, hit->generation, left ? CELL_MISSED : CELL_TASK_ENDED);
	return 0;
}

/* The open call of the function that the task is in. Those that it jumped to lie above it. */
shared_inline struct call *own_call(const struct user_place *place)
{
	struct task_state *state = place->hit.state;
	__u32 depth = state->depth[USER_CALLS];

#pragma nounroll
	for (__u32 above = 0; above < TAIL_CALLS_MAX && above < depth; above++) {
		struct call *call = stack_at(state, USER_CALLS, depth - 1 - above);

		if (call && call->site == place->hit.site && call->user.sp >= place->sp)
			return call;
	}
	return NULL;
}

/* The function is about to jump to its own entry, or to call a part that was split off it. */
shared_inline void expect_entry(const struct user_place *place, __u64 sp)
{
	struct call *call = own_call(place);

	if (call)
		call->user.skip_sp = sp;
}

shared_inline bool is_expected_entry(const struct user_place *place)
{
	struct call *call = own_call(place);

	if (!call || call->user.skip_sp != place->sp)
		return false;
	/* The call was left by a longjmp, and this is a new one in its place. */
	if (call->user.sp == place->sp && !has_same_frame(call, place))
		return false;
	call->user.skip_sp = 0;
	return true;
}

shared_inline void user_return(struct user_place *place)
{
	place->hit.now_ns = bpf_ktime_get_ns();
	bpf_loop(CALL_DEPTH_MAX, close_at_return, place, 0);
}

shared_inline void user_entry(struct user_place *place)
{
	struct call *call;

	bpf_loop(CALL_DEPTH_MAX, close_at_entry, place, 0);
	call = stack_push(place->hit.state, USER_CALLS);
	if (!call) {
		call_miss(&place->hit, CELL_MISSED);
		return;
	}
	call->user.sp = place->sp;
	call->user.return_address = place->return_address;
	call->user.skip_sp = 0;
	if (call_begin(&place->hit, call))
		call_start(&place->hit, call);
}

/* The calls of the program that the task ran before its last execve will never return. */
shared_inline void forget_earlier_program(const struct hit *hit)
{
	struct task_state *state = hit->state;
	__u32 exec_id = hit->current->self_exec_id;

	if (likely(state->exec_id == exec_id))
		return;
	calls_drop(state, USER_CALLS, state->depth[USER_CALLS], hit->generation, CELL_TASK_ENDED);
	state->exec_id = exec_id;
}

/*
 * From about Linux 6.13 on, x86 gives a program with a large frame one stack per CPU, though a
 * uprobe's can be preempted by another run of itself. A tail call anywhere in it prevents that.
 */
shared_inline void forbid_shared_stack(void *ctx)
{
	if (!settings.cpus)
		bpf_tail_call(ctx, &no_programs, 0);
}

SEC("?deferred")
int ptool_uprobe(struct pt_regs *ctx)
{
	__u64 cookie = uprobe_cookie(ctx);
	struct user_place place = {
		.hit = { .ctx = ctx, .current = bpf_get_current_task_btf(), .site = (__u16)cookie },
		.sp = PT_REGS_SP(ctx),
	};

	forbid_shared_stack(ctx);
	if (unlikely(READ_ONCE(uprobes_ended)))
		return 0;
	if (!hit_open(&place.hit, false)) {
		if (cookie & COOKIE_USER_ENTRY)
			call_miss_if_no_room(&place.hit);
		return 0;
	}
	forget_earlier_program(&place.hit);
	if (cookie & COOKIE_USER_RESUME) {
		place.sp -= sizeof(long);
		place.return_address = PT_REGS_IP(ctx);
		user_return(&place);
		place.sp += sizeof(long);
	}
	place.return_address = read_return_address(place.hit.current, place.sp);
	if ((cookie & COOKIE_USER_ENTRY) && !is_expected_entry(&place))
		user_entry(&place);
	if (cookie & COOKIE_USER_RETURN)
		user_return(&place);
	else if (cookie & COOKIE_USER_JUMP)
		expect_entry(&place, place.sp);
	else if (cookie & COOKIE_USER_CALL)
		expect_entry(&place, place.sp - sizeof(long));
	return 0;
}

/* No tracepoint comes before an exiting task loses its memory. */
SEC("?kprobe/do_exit")
int ptool_user_exit(struct pt_regs *ctx)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct user_place place = {
		.hit = { .current = current,
			 .state = task_state_find(current),
			 .generation = READ_ONCE(generation) },
		.sp = PT_REGS_SP((const struct pt_regs *)bpf_task_pt_regs(current)),
	};

	if (!place.hit.state || place.hit.generation == GENERATION_STOPPED ||
	    READ_ONCE(uprobes_ended))
		return 0;
	forget_earlier_program(&place.hit);
	bpf_loop(CALL_DEPTH_MAX, close_at_exit, &place, 0);
	return 0;
}
