/*
 * Kernel functions, by fentry and fexit, by a kprobe session, or by a kprobe and a kretprobe.
 * The programs are deferred: ptool loads them once it knows which function needs which.
 */
#pragma once

#include "bpf_skel/kernel_pairing.h"

/* On x86 a return has popped its address by the time that a kretprobe runs. */
#ifdef __TARGET_ARCH_x86
#define ENTRY_SP(regs) (PT_REGS_SP(regs) - sizeof(long))
#else
#define ENTRY_SP(regs) PT_REGS_SP(regs)
#endif

/* Whether a session is at its return. Before Linux 7.0 the kfunc ignores ctx. */
static bool (*const session_is_return)(void *ctx) = (void *)CALL_SESSION_IS_RETURN;

/*
 * The return stack fills up only far deeper than this, so shallower calls don't look for overruns.
 */
#define OVERRUN_DEPTH_MIN 16

/* Calls that were too deep for the return stack on which the kernel keeps sessions. */
__u64 session_overruns;

shared_inline struct hit function_hit(void *ctx, bool plain, bool checks_skips)
{
	return (struct hit){ .plain = plain,
			     .checks_skips = checks_skips,
			     .ctx = ctx,
			     .current = bpf_get_current_task_btf() };
}

/* Looking a cookie up takes a search on some probes, and a run's only site has the cookie 0. */
shared_inline __u64 cookie_of(const struct hit *hit)
{
	return hit->plain || settings.sites == 1 ? 0 : bpf_get_attach_cookie(hit->ctx);
}

/* Whether a split site was entered straight from another site of the same function. */
shared_inline bool continues_call(const struct hit *hit, __u64 cookie)
{
	__u16 first_sibling = cookie >> 16, siblings = cookie >> 32;
	__u32 depth = hit->state->depth[KERNEL_CALLS];
	const struct call *caller;

	if (likely(!siblings) || depth < 2)
		return false;
	caller = stack_at(hit->state, KERNEL_CALLS, depth - 2);
	return caller && caller->site != hit->site &&
	       (__u16)(caller->site - first_sibling) < siblings;
}

shared_inline void function_enter(struct hit *hit, struct kernel_location location)
{
	__u64 cookie = cookie_of(hit);
	struct call *call;
	bool counted = false;

	hit->site = (__u16)cookie;
	call = kernel_enter(hit, location);
	if (unlikely(!call))
		return;
	if (unlikely(continues_call(hit, cookie))) {
		call->site = hit->site;
		call->start_ns = 0;
	} else {
		counted = call_begin(hit, call);
	}
	kernel_leave(hit);
	if (likely(counted))
		call_start(hit, call);
}

shared_inline void function_return(struct hit *hit, __u32 key, bool interrupts_split_calls)
{
	/* A call that --if has left out needs no clock. */
	bool clock_waits = !hit->plain && value_settings.filters;
	struct call *call;
	struct tally tally;

	if (!hit_open(hit, !clock_waits)) {
		if (unlikely(hit->has_no_room))
			hit->site = (__u16)cookie_of(hit);
		call_miss_if_no_room(hit);
		return;
	}
	hit->site = (__u16)cookie_of(hit);
	call = kernel_return(hit, key);
	if (unlikely(!call))
		return;
	if (clock_waits && call->start_ns)
		hit->now_ns = bpf_ktime_get_ns();
	call_finish(hit, call, interrupts_split_calls && !on_task_stack(hit->state, key), &tally);
	kernel_close(hit);
}

/* Both halves of a call get the same ctx, which lies in the trampoline's frame. */
shared_inline int on_fentry(void *ctx, bool plain)
{
	struct hit hit = function_hit(ctx, plain, true);

	if (hit_open(&hit, false))
		function_enter(&hit, (struct kernel_location){ low_half(ctx), low_half(ctx) });
	return 0;
}

shared_inline int on_fexit(void *ctx, bool plain)
{
	struct hit hit = function_hit(ctx, plain, true);

	function_return(&hit, low_half(ctx), true);
	return 0;
}

/* An interrupt that lands in a kprobe loses both halves of its calls, and never just one. */
shared_inline int on_kprobe(struct pt_regs *ctx, bool plain)
{
	struct hit hit = function_hit(ctx, plain, settings.preempts);

	if (hit_open(&hit, false))
		function_enter(&hit, (struct kernel_location){ PT_REGS_SP(ctx), PT_REGS_SP(ctx) });
	return 0;
}

shared_inline int on_kretprobe(struct pt_regs *ctx, bool plain)
{
	struct hit hit = function_hit(ctx, plain, settings.preempts);

	function_return(&hit, ENTRY_SP(ctx), false);
	return 0;
}

/* The kernel counts in each task the calls that found its return stack full. */
static __noinline void count_overruns(void)
{
	__u32 overruns = bpf_get_current_task_btf()->trace_overrun.counter;
	struct task_state *state = task_state_find(bpf_get_current_task_btf());

	if (!state || overruns == state->overruns)
		return;
	if (READ_ONCE(current_generation) < GENERATIONS)
		__sync_fetch_and_add(&session_overruns, overruns - state->overruns);
	state->overruns = overruns;
}

/*
 * A session is one program for both halves. It gets a return only if it saw the entry and returned
 * 0. Not every kernel gives it a stack pointer then, so its key is the depth of the return stack.
 */
shared_inline int on_session_entry(struct hit *hit)
{
	/* A call that finds no room is counted at its return. */
	if (!hit_open(hit, false))
		return !hit->has_no_room;
	function_enter(hit, (struct kernel_location){ PT_REGS_SP((struct pt_regs *)hit->ctx),
						      hit->current->curr_ret_depth });
	return 0;
}

shared_inline int on_session_return(struct hit *hit)
{
	__u32 depth = hit->current->curr_ret_depth;

	if (unlikely(depth >= OVERRUN_DEPTH_MIN))
		count_overruns();
	function_return(hit, depth, false);
	return 0;
}

shared_inline int on_session(struct pt_regs *ctx, bool plain)
{
	struct hit hit = function_hit(ctx, plain, false);

	return session_is_return(ctx) ? on_session_return(&hit) : on_session_entry(&hit);
}

/* Each program comes twice. The plain one, which has no code for options, is quicker. */
#define PROGRAMS(name)                                   \
	SEC("?deferred") int ptool_##name(void *ctx)     \
	{                                                \
		return on_##name(ctx, false);            \
	}                                                \
	SEC("?deferred") int ptool_##name##_1(void *ctx) \
	{                                                \
		return on_##name(ctx, true);             \
	}

PROGRAMS(fentry)
PROGRAMS(fexit)
PROGRAMS(kprobe)
PROGRAMS(kretprobe)
PROGRAMS(session)
