/* What Go's runtime does to a goroutine's open calls. */
#pragma once

#include "bpf_skel/user/location.h"

static long mark_call(__u32 index, const __u64 *goroutine)
{
	struct roaming_call *open = roaming_at(*goroutine, index);

	if (open)
		open->may_be_left = true;
	return 0;
}

/* The call that recovers will still return, and so will its callers. */
__noinline int goroutine_panics(__u64 goroutine, __u32 depth)
{
	bpf_loop(depth, mark_call, &goroutine, 0);
	return 0;
}

/* The rest is for --why, under which Go's scheduler has uprobes. */
shared_inline bool follows_goroutines(void)
{
	return user_settings.has_go && settings.why;
}

/* NULL unless it has open calls. */
shared_inline struct goroutine_clocks *clocks_of(__u64 goroutine)
{
	struct roaming_call *bottom = roaming_at(goroutine, 0);

	return bottom ? &bottom->clocks : NULL;
}

/* sign is 1 or -1. */
shared_inline void add_readings(struct account *sum, const __u64 *ns, __u64 faults, long sign)
{
#pragma unroll
	for (int cause = CAUSE_RUNNING + 1; cause < CAUSES; cause++)
		sum->ns[cause] += sign * READ_ONCE(ns[cause]);
	sum->faults += sign * faults;
}

shared_inline void add_thread_readings(struct account *sum, const struct task_state *state,
				       long sign)
{
	add_readings(sum, state->clocks.ns, faults_of(bpf_get_current_task_btf()), sign);
}

/* Books the time for which the goroutine has been off a thread so far. */
shared_inline void book_wait(struct goroutine_clocks *clocks, __u64 now_ns)
{
	__u64 ns = time_between(clocks->left_ns, now_ns);

	if (clocks->cause == CAUSE_SLEEP)
		clocks->offset.ns[CAUSE_SLEEP] += ns;
	else
		clocks->offset.ns[CAUSE_RUNQUEUE] += ns;
	clocks->left_ns = now_ns;
}

shared_inline void goroutine_leaves(struct task_state *state, enum cause cause, __u64 now_ns)
{
	struct goroutine_clocks *clocks = clocks_of(state->user.goroutine);

	state->user.goroutine = 0;
	if (!clocks)
		return;
	add_thread_readings(&clocks->offset, state, 1);
	clocks->left_ns = now_ns;
	clocks->cause = cause;
}

shared_inline void goroutine_is_ready(__u64 goroutine, __u64 now_ns)
{
	struct goroutine_clocks *clocks = clocks_of(goroutine);

	if (!clocks || !clocks->left_ns)
		return;
	book_wait(clocks, now_ns);
	clocks->cause = CAUSE_RUNQUEUE;
}

shared_inline void goroutine_runs(struct task_state *state, __u64 goroutine, __u64 now_ns)
{
	struct goroutine_clocks *clocks = clocks_of(goroutine);

	state->user.goroutine = clocks ? goroutine : 0;
	if (!clocks)
		return;
	/* It left its last thread in a way that has no uprobe. */
	if (!clocks->left_ns)
		clocks->known_ns = now_ns;
	book_wait(clocks, now_ns);
	add_thread_readings(&clocks->offset, state, -1);
	clocks->left_ns = 0;
	clocks->moved_ns = now_ns;
	state->clocks.changed_ns = now_ns;
	state->user.goroutine_since_ns = now_ns;
}

/* argument is that of the scheduler's function. */
__noinline int goroutine_scheduled(struct task_state *state, __u64 cookie, __u64 argument)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (!follows_goroutines() || !state)
		return 0;
	if (cookie & COOKIE_GO_RUN)
		goroutine_runs(state, argument, now_ns);
	else if (cookie & COOKIE_GO_READY)
		goroutine_is_ready(argument, now_ns);
	else if (state->user.goroutine)
		goroutine_leaves(state, cookie & COOKIE_GO_PARK ? CAUSE_SLEEP : CAUSE_RUNQUEUE,
				 now_ns);
	return 0;
}

/* Turns the readings that a call starts with from the thread's into the goroutine's. */
__noinline int goroutine_call_started(struct task_state *state, __u64 goroutine, struct call *call)
{
	struct goroutine_clocks *clocks = follows_goroutines() ? clocks_of(goroutine) : NULL;

	if (!state || !call || !clocks)
		return 0;
	if (!state->user.goroutine) {
		state->user.goroutine = goroutine;
		state->user.goroutine_since_ns = clocks->known_ns = call->start_ns;
		clocks->left_ns = 0;
	}
	add_readings(&call->account, clocks->offset.ns, clocks->offset.faults, 1);
	return 0;
}

enum goroutine_course {
	GOROUTINE_STAYED, /* on its thread, throughout the call */
	GOROUTINE_MOVED,
	GOROUTINE_LOST, /* its clocks do not cover the call */
};

/* Turns them into what the present thread's would have been. Returns an enum goroutine_course. */
__noinline int goroutine_call_ends(const struct task_state *state, __u64 goroutine,
				   struct call *call)
{
	const struct goroutine_clocks *clocks = follows_goroutines() ? clocks_of(goroutine) : NULL;

	if (!state || !call || !clocks || state->user.goroutine != goroutine ||
	    call->start_ns < clocks->known_ns)
		return GOROUTINE_LOST;
	add_readings(&call->account, clocks->offset.ns, clocks->offset.faults, -1);
	return clocks->moved_ns > call->start_ns ? GOROUTINE_MOVED : GOROUTINE_STAYED;
}
