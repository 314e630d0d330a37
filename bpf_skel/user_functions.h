/*
 * User functions. An entry is paired with a return instruction by the stack pointer and the return
 * address. Nothing on the target's stack is changed.
 */
#pragma once

#include "bpf_skel/core/uprobe.h"
#include "bpf_skel/user/pairing.h"

/* The calls of the program that the task ran before its last execve will never return. */
shared_inline void forget_earlier_program(const struct hit *hit)
{
	struct task_state *state = hit->state;
	__u32 exec_id = hit->current->self_exec_id;

	if (likely(state->exec_id == exec_id))
		return;
	calls_drop(state, USER_CALLS, state->depth[USER_CALLS], hit->generation, CELL_TASK_ENDED);
	state->exec_id = exec_id;
	state->user = (struct user_thread){};
}

/* Moves the location to the frame that has this stack pointer at its entry. */
shared_inline void location_at(const struct hit *hit, struct user_location *location, __u64 cookie,
			       __u64 sp, __u64 return_address)
{
	location->sp = sp;
	location->return_address = return_address;
	location_find_stack(hit->state, location, cookie & COOKIE_IN_GO,
			    goroutine_register(hit->ctx));
}

/* An instruction can have several roles, which apply in this order. */
shared_inline void play_roles(const struct hit *hit, struct pt_regs *ctx, __u64 cookie)
{
	struct user_location location = { .site = hit->site, .generation = hit->generation };
	__u64 sp = PT_REGS_SP(ctx), ip = PT_REGS_IP(ctx);

	if (unlikely(cookie & COOKIE_USER_RESUME)) {
		location_at(hit, &location, cookie, sp - RETURN_SLOT, ip);
		user_return(hit, &location);
	}
	location_at(hit, &location, cookie, sp, return_address_at(hit->current, ctx));
	if (cookie & COOKIE_USER_ENTRY)
		user_entry(hit, &location);
	if (user_settings.has_go && unlikely(cookie & COOKIE_GO_PANIC) && location.is_goroutine)
		goroutine_panics(location.stack, location.depth);
	if (follows_goroutines() && (cookie & COOKIE_GO_SCHEDULER))
		goroutine_scheduled(hit->state, cookie, first_go_argument(ctx));
	if (cookie & COOKIE_USER_RETURN) {
		user_return(hit, &location);
		emulate_return(hit->current, ctx, location.return_address);
	} else if (cookie & COOKIE_USER_JUMP) {
		user_jump(hit->state, &location);
	} else if (cookie & COOKIE_USER_CALL) {
		location_at(hit, &location, cookie, sp - RETURN_SLOT, ip + CALL_SIZE);
		user_call(hit->state, &location);
	}
}

SEC("?deferred")
int ptool_uprobe(struct pt_regs *ctx)
{
	__u64 cookie = uprobe_cookie(ctx);
	struct hit hit = { .in_user_code = true,
			   .ctx = ctx,
			   .current = bpf_get_current_task_btf(),
			   .site = (__u16)cookie };

	forbid_shared_stack(ctx);
	if (unlikely(READ_ONCE(uprobes_ended)))
		return 0;
	if (!hit_open(&hit, false)) {
		if (cookie & COOKIE_USER_ENTRY)
			call_miss_if_no_room(&hit);
		return 0;
	}
	forget_earlier_program(&hit);
	play_roles(&hit, ctx, cookie);
	return 0;
}

/* At exit, a call that is no longer on the stack was left by an exception or a longjmp. */
static long close_at_exit(__u32 index, const struct hit *hit)
{
	const struct pt_regs *user = (const void *)bpf_task_pt_regs(hit->current);
	const struct call *top = stack_top(hit->state, USER_CALLS);
	bool left;

	if (!top)
		return 1;
	left = top->user.sp < PT_REGS_SP(user) ||
	       !frame_is_intact(top->user.sp, top->user.return_address);
	drop_top(hit->state, USER_CALLS, hit->generation, left ? CELL_MISSED : CELL_TASK_ENDED);
	return 0;
}

/* No tracepoint comes before an exiting task loses its memory. */
SEC("?kprobe/do_exit")
int ptool_user_exit(struct pt_regs *ctx)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct hit hit = { .current = current,
			   .state = task_state_find(current),
			   .generation = READ_ONCE(current_generation) };

	if (!hit.state || hit.generation == GENERATION_STOPPED || READ_ONCE(uprobes_ended))
		return 0;
	forget_earlier_program(&hit);
	bpf_loop(CALL_DEPTH_MAX, close_at_exit, &hit, 0);
	return 0;
}
