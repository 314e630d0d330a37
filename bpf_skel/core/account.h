/* A call's time by cause, for --why: from its task's clocks to the sums of its bucket. */
#pragma once

#include "bpf_skel/core/places.h"
#include "bpf_skel/core/tally.h"

/* A shorter call that only ran is not added: its bucket tells its time well enough. */
#define ACCOUNT_MIN_NS 16384

/* CPUs share the sums of a bucket. With a copy each, a large machine would fill the table. */
#define CAUSE_COPIES 4

/* An interrupt or a preemption can come between the reading of the time and that of the clocks. */
#define READING_TRIES 2

/* Calls whose time could not be attributed, because they were off their task for some of it. */
__u64 unattributed_calls;

struct task_struct___faults {
	unsigned long min_flt;
	unsigned long maj_flt;
} __attribute__((preserve_access_index));

shared_inline __u64 faults_of(const struct task_struct *task)
{
	const struct task_struct___faults *counts = (const void *)task;

	return counts->min_flt + counts->maj_flt;
}

/* Starts a call of the current task. Until its end, its account holds the clocks' readings. */
__noinline int account_start(struct task_state *state, struct call *call)
{
	if (!settings.why || !state || !call)
		return 0;
	call->outer_lane = state->clocks.lane;
	state->clocks.lane = lane_of(call);
	call->account.faults = faults_of(bpf_get_current_task_btf());
#pragma unroll
	for (int i = 0; i < READING_TRIES; i++) {
		call->start_ns = bpf_ktime_get_ns();
#pragma unroll
		for (int cause = CAUSE_RUNNING + 1; cause < CAUSES; cause++)
			call->account.ns[cause] = READ_ONCE(state->clocks.ns[cause]);
		if (likely(READ_ONCE(state->clocks.changed_ns) <= call->start_ns))
			break;
	}
	/* A wait whose end the kernel skipped, in an earlier call that was not timed. */
	if (unlikely(state->clocks.lock_wait.begin_ns) &&
	    oldest_call_start(state) == call->start_ns)
		state->clocks.lock_wait.begin_ns = 0;
	return 0;
}

/*
 * Turns the readings of the clocks at a call's start into its time on each cause. A span that was
 * open at the start reaches back before the call, so no cause gets more than is left.
 */
shared_inline void account_share_out(struct account *account, const __u64 *clocks, __u64 ns)
{
#pragma unroll
	for (int cause = CAUSES - 1; cause > CAUSE_RUNNING; cause--) {
		__u64 spent_ns = clocks[cause] - account->ns[cause];

		if (spent_ns > ns)
			spent_ns = ns;
		account->ns[cause] = spent_ns;
		ns -= spent_ns;
	}
	account->ns[CAUSE_RUNNING] = ns;
}

shared_inline void account_one_cause(struct account *account, enum cause cause, __u64 ns)
{
	__builtin_memset(account->ns, 0, sizeof(account->ns));
	account->ns[cause] = ns;
}

/*
 * Completes the account of a call of the current task that returned at *end_ns. If the task was
 * interrupted since then, the call ends after that, so that its causes and its duration agree.
 */
__noinline int account_close(struct task_state *state, struct call *call, __u64 *end_ns)
{
	__u64 clocks[CAUSES];

	if (!settings.why || !state || !call || !end_ns)
		return 0;
	call->account.faults = faults_of(bpf_get_current_task_btf()) - call->account.faults;
	state->clocks.lane = call->outer_lane;
	/* The kernel has skipped the program for the end of that wait. */
	if (unlikely(state->clocks.lock_wait.begin_ns >= call->start_ns))
		state->clocks.lock_wait.begin_ns = 0;
	if (likely(READ_ONCE(state->clocks.changed_ns) <= call->start_ns)) {
		account_one_cause(&call->account, CAUSE_RUNNING,
				  time_between(call->start_ns, *end_ns));
		return 0;
	}
#pragma unroll
	for (int i = 0; i < READING_TRIES; i++) {
#pragma unroll
		for (int cause = CAUSE_RUNNING + 1; cause < CAUSES; cause++)
			clocks[cause] = READ_ONCE(state->clocks.ns[cause]);
		if (likely(READ_ONCE(state->clocks.changed_ns) <= *end_ns))
			break;
		*end_ns = bpf_ktime_get_ns();
	}
	account_share_out(&call->account, clocks, time_between(call->start_ns, *end_ns));
	return 0;
}

/* Sets the cause and the time of the wait that a task is in, and adds all of it to an account. */
shared_inline void add_present_wait(const struct task_clocks *clocks, struct present_wait *present,
				    struct account *account)
{
	const struct wait *wait = &clocks->wait;
	__u64 now_ns = present->seen_ns;

	if (wait->begin_ns && wait->runnable_ns) {
		account->ns[wait->cause % CAUSES] +=
			time_between(wait->begin_ns, wait->runnable_ns);
		present->cause = CAUSE_RUNQUEUE;
		present->ns = time_between(wait->runnable_ns, now_ns);
	} else if (wait->begin_ns) {
		present->cause = wait->cause;
		present->ns = time_between(wait->begin_ns, now_ns);
	} else if (clocks->lock_wait.begin_ns) {
		present->cause = CAUSE_LOCK;
		present->ns = span_so_far(clocks, &clocks->lock_wait, now_ns);
	}
	account->ns[present->cause % CAUSES] += present->ns;
}

/*
 * What a call that is still open has waited so far, with the wait that its task is in. The task
 * runs on meanwhile. The rest of its age, which user space knows, is running.
 */
__noinline int account_so_far(const struct task_state *state, const struct call *call,
			      struct account *account, struct present_wait *present)
{
	const struct task_struct___faults *task;

	if (!settings.why || !state || !call || !account || !present)
		return 0;
	task = (const void *)state->address;
	account->faults =
		BPF_CORE_READ(task, min_flt) + BPF_CORE_READ(task, maj_flt) - call->account.faults;
	account->ns[CAUSE_RUNNING] = 0;
#pragma unroll
	for (int cause = CAUSE_RUNNING + 1; cause < CAUSES; cause++)
		account->ns[cause] = state->clocks.ns[cause] - call->account.ns[cause];
	*present = (struct present_wait){ .seen_ns = bpf_ktime_get_ns() };
	add_present_wait(&state->clocks, present, account);
	if (present->cause != CAUSE_LOCK)
		return 0;
	present->lock = state->clocks.lock;
	present->by = state->clocks.lock_holder;
	return 0;
}

/* For a call that was off its task for some time, so that the task's clocks are not its own. */
shared_inline void account_as_parked(struct call *call, __u64 ns)
{
	account_one_cause(&call->account, CAUSE_SLEEP, ns);
	call->account.faults = 0;
	__sync_fetch_and_add(&unattributed_calls, 1);
}

shared_inline bool is_past_slower(__u64 ns)
{
	return settings.slower_ns && ns >= settings.slower_ns;
}

/* Adds a complete account to those of its bucket. False if there is no room. */
__noinline int account_tally(const struct call *call, __u32 generation, __u64 ns)
{
	struct sparse_key key = { .used = 1 };
	struct sparse_tally *entry;
	int index;

	if (!settings.why || !call)
		return false;
	key.group = call->group;
	key.site = call->site;
	key.chunk = is_past_slower(ns) ? CHUNK_FIRST_SLOWER_CAUSES : CHUNK_FIRST_CAUSES;
	key.chunk += bucket_of(ns);
	key.cpu = bpf_get_smp_processor_id() % CAUSE_COPIES;
	index = sparse_index(&key, generation);
	entry = bpf_map_lookup_elem(&sparse, &index);
	if (!entry)
		return false;
#pragma unroll
	for (int cause = 0; cause < CAUSES; cause++) {
		if (call->account.ns[cause])
			__sync_fetch_and_add(&entry->cells[cause], call->account.ns[cause]);
	}
	if (call->account.faults)
		__sync_fetch_and_add(&entry->cells[CAUSE_CELL_FAULTS], call->account.faults);
	__sync_fetch_and_add(&entry->cells[CAUSE_CELL_CALLS], 1);
	return true;
}

shared_inline bool account_is_needed(const struct account *account, __u64 ns)
{
	return ns >= ACCOUNT_MIN_NS || account->ns[CAUSE_RUNNING] != ns || account->faults ||
	       is_past_slower(ns);
}
