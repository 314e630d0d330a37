/*
 * The life of a call, whatever its kind. A kind of probe only recognises a call's two ends and
 * pairs them. It then calls these, which apply the filters, the groups, the tallies and --slowest.
 *
 * A call ends in one of four ways, and is counted then: timed, filtered, missed or unfinished.
 */
#pragma once

#include "bpf_skel/core/account.h"
#include "bpf_skel/core/call_stacks.h"
#include "bpf_skel/core/skips.h"
#include "bpf_skel/core/slow_calls.h"
#include "bpf_skel/core/tally.h"
#include "util/model/pair_records.h"

/* No stack of calls is deeper. */
#define CALL_DEPTH_MAX (1 << 20)

/* One firing of a probe. */
struct hit {
	/* Known when the program is compiled or loaded. */
	bool plain; /* settings.plain; the code for options is then left out */
	bool in_user_code; /* its callers are on the user's stack, and it can run twice on a CPU */
	bool checks_skips; /* see skips.h */
	/*
	 * A keyed call (keyed.h) has an owner and no state. Its probe has applied the filters of
	 * tasks and CPUs already.
	 */
	bool is_keyed;
	bool is_resuming; /* current has waited for a CPU, and is about to get it */
	bool shares_tally; /* several programs end the calls of its site */

	void *ctx;
	void *source; /* what expressions read */
	const struct call_owner *owner;
	struct task_struct *current;
	struct task_state *state;
	bool has_no_room; /* the task is watched, and could not be given a state */
	__u32 generation;
	__u32 site;
	__u64 subject; /* at the beginning, if the probe has subjects */
	bool is_early; /* the site is not measured yet, though the run has started */
	__u64 now_ns; /* at a return */
	bool left_its_task; /* at a return: for part of the call, its task ran something else */
	bool changed_task; /* likewise, but its account has been kept up. It has no places */
};

/*
 * What a probe does first. False if it has nothing to do, or no room. At a return the clock is read
 * as soon as the task is known to be watched, since all that comes before is part of the duration.
 */
shared_inline bool hit_open(struct hit *hit, bool returning)
{
	__u32 slot = home_slot(hit->current);

	if (likely(slot_owners[slot] == (__u64)hit->current)) {
		if (returning)
			hit->now_ns = bpf_ktime_get_ns();
		hit->state = slot_state(slot);
	} else {
		if (!find_slot(hit->current, &slot) &&
		    (!task_is_watched(hit->current) || is_held_command()))
			return false;
		if (returning)
			hit->now_ns = bpf_ktime_get_ns();
		hit->state = current_state(hit->current);
		if (!hit->state) {
			hit->has_no_room = true;
			return false;
		}
	}
	hit->generation = READ_ONCE(current_generation);
	return likely(hit->generation != GENERATION_STOPPED);
}

shared_inline bool counts_calls(const struct hit *hit)
{
	if (unlikely(hit->generation >= GENERATIONS || hit->is_early))
		return false;
	return hit->plain || hit->is_keyed || cpu_and_cgroup_count();
}

shared_inline bool call_evaluate(const struct hit *hit, struct call *call, enum stage stage)
{
	return evaluate(stage, hit->source ?: hit->ctx, hit->current, &call->group, call->values,
			call->site);
}

/* Follows the counting of a call, however it has ended. */
shared_inline void call_release(const struct call *call, __u32 generation)
{
	if (value_settings.size)
		values_end(call, generation, true);
}

/* Counts a call that --if leaves out. All those of a series share a cell. */
shared_inline void call_filter(const struct hit *hit, struct call *call)
{
	struct tally tally;

	call->group.words[0] = 0;
	call->group.words[1] &= ~0ULL << SUBJECT_SHIFT;
	if (likely(tally_find(false, call, hit->generation, CELL_FILTERED, &tally)))
		__sync_fetch_and_add(tally.cell, 1);
	call_release(call, hit->generation);
}

/* Evaluates what the entry has. If this returns false, it has counted the call already. */
shared_inline bool call_begin_values(const struct hit *hit, struct call *call)
{
	if (value_settings.size) {
		call->values = block_take(low_half(call));
		if (unlikely((int)call->values < 0)) {
			tally_add(call, 0, hit->generation, CELL_MISSED, 1);
			return false;
		}
	}
	if (!value_settings.at_entry || call_evaluate(hit, call, STAGE_ENTRY))
		return true;
	call_filter(hit, call);
	return false;
}

/* The value of --key at one end of a pair. False if it cannot be read. */
shared_inline bool values_key(const struct hit *hit, bool at_end, __u64 *key)
{
	int index = value_settings.keys_have_texts ? block_take(low_half(hit->current)) : -1;
	struct value_block *block = value_settings.keys_have_texts ? block_at(index) : NULL;
	struct group_id id = {};
	bool is_read = evaluate(at_end ? STAGE_KEY_AT_END : STAGE_KEY_AT_ENTRY,
				hit->source ?: hit->ctx, hit->current, &id, index, hit->site);

	if (block)
		block_free(block);
	*key = id.words[0];
	return is_read;
}

/* Fills in a call that begins. If this returns true it is counted, and needs call_start(). */
shared_inline bool call_begin(const struct hit *hit, struct call *call)
{
	/* The only site of a plain run is 0, as a new call's is. */
	if (!hit->plain)
		call->site = hit->site;
	if (unlikely(!counts_calls(hit))) {
		call->start_ns = 0;
		return false;
	}
	if (!hit->plain) {
		read_group(hit->current, &call->group);
		call->group.words[1] |= hit->subject << SUBJECT_SHIFT;
		if (!call_begin_values(hit, call)) {
			call->start_ns = 0;
			return false;
		}
	}
	if (hit->checks_skips)
		skips_note_start(hit->current, call);
	if (!hit->plain)
		call->cpu = hit->is_keyed ? hit->owner->cpu : bpf_get_smp_processor_id();
	return true;
}

shared_inline bool has_account(const struct hit *hit)
{
	return !hit->plain && !hit->is_keyed && settings.why;
}

/* The last thing that an entry does, since all that comes after is part of the duration. */
shared_inline void call_start(const struct hit *hit, struct call *call)
{
	if (has_account(hit))
		account_start(hit->state, call);
	else
		call->start_ns = bpf_ktime_get_ns();
}

/* Ends an open call without a duration. task is the address of the call's task; or 0. */
shared_inline void call_drop_for(__u64 task, const struct call *call, __u32 generation,
				 enum cell outcome)
{
	if (!call->start_ns)
		return;
	tally_add(call, task, generation, outcome, 1);
	call_release(call, generation);
}

shared_inline void call_drop(const struct task_state *state, const struct call *call,
			     __u32 generation, enum cell outcome)
{
	if (call->start_ns)
		call_drop_for(state->address, call, generation, outcome);
}

/* Counts a call of the current task that was never open. */
__noinline int count_unopened(__u32 site, __u32 generation, __u32 outcome)
{
	struct call call = { .site = site };

	if (!cpu_and_cgroup_count())
		return 0;
	read_group(bpf_get_current_task_btf(), &call.group);
	return tally_add(&call, bpf_get_current_task(), generation, outcome, 1);
}

shared_inline void call_miss(const struct hit *hit, enum cell outcome)
{
	if (!hit->is_early)
		count_unopened(hit->site, hit->generation, outcome);
}

/* After hit_open() has failed, at one of a call's two ends. */
shared_inline void call_miss_if_no_room(const struct hit *hit)
{
	if (unlikely(hit->has_no_room) && !hit->is_early)
		count_unopened(hit->site, READ_ONCE(current_generation), CELL_MISSED);
}

/* Completes and tallies a call's account. Returns its duration, or -1 if there is no room. */
shared_inline __s64 finish_account(const struct hit *hit, struct call *call)
{
	__u64 end_ns = hit->now_ns, ns;

	account_close(hit->state, call, &end_ns);
	if (value_settings.group_size)
		values_end(call, hit->generation, false);
	ns = time_between(call->start_ns, end_ns);
	if (unlikely(hit->left_its_task))
		account_as_parked(call, ns);
	if (account_is_needed(&call->account, ns) && !account_tally(call, hit->generation, ns))
		return -1;
	if (!hit->left_its_task && !hit->changed_task &&
	    hit->state->clocks.placed_ns >= call->start_ns)
		send_call(hit->state, call, hit->generation, ns);
	return ns;
}

__noinline __u64 cell_of_long_call(__u64 ns)
{
	return CELL_FIRST_BUCKET + bucket_of(ns);
}

/*
 * A plain run leaves the verifier the range, from which it learns that no check is needed. It then
 * follows each way to a bucket on its own, so long calls, which have most of the ways, are checked.
 */
shared_inline __u64 cell_of(const struct hit *hit, __u64 ns)
{
	__u64 cell;

	if (hit->plain && unlikely(ns >= BUCKET_LONG_NS)) {
		cell = cell_of_long_call(ns);
		return cell < CELL_FIRST_ROW ? cell : CELL_FIRST_ROW - 1;
	}
	cell = CELL_FIRST_BUCKET + bucket_of(ns);
	if (!hit->plain)
		verifier_forget(cell);
	return cell;
}

/*
 * Ends an open call at its return. If it was timed, this returns true and tally is where it was
 * counted. in_interrupt matters only to a probe that checks skips.
 */
shared_inline bool call_finish(const struct hit *hit, struct call *call, bool in_interrupt,
			       struct tally *tally)
{
	__s64 ns = hit->now_ns - call->start_ns;
	__u64 task = hit->is_keyed ? hit->owner->task : hit->state->address;

	if (unlikely(!call->start_ns))
		return false;
	if (hit->checks_skips && unlikely(may_be_two_calls(hit->current, call, in_interrupt))) {
		call_drop_for(task, call, hit->generation, CELL_MISSED);
		return false;
	}
	/* The clocks of two CPUs can differ by a little, and a call can move between them. */
	if (unlikely(ns < 0))
		ns = 0;
	barrier_var(ns);
	if (!hit->plain && value_settings.at_end && !call_evaluate(hit, call, STAGE_END)) {
		call_filter(hit, call);
		return false;
	}
	if (has_account(hit)) {
		ns = finish_account(hit, call);
		if (unlikely(ns < 0)) {
			call_drop(hit->state, call, hit->generation, CELL_MISSED);
			return false;
		}
	}
	tally->shared = hit->in_user_code || hit->shares_tally;
	if (unlikely(!tally_find(hit->plain, call, hit->generation, cell_of(hit, ns), tally)))
		return false;
	tally_duration(tally, ns);
	if (!hit->plain && hit->is_keyed)
		name_group(tally->entry, call, task);
	else if (!hit->plain)
		name_own_group(tally->entry, call, hit->current);
	if (!hit->plain && settings.linear.rows)
		tally_add(call, task, hit->generation,
			  CELL_FIRST_ROW + linear_row_of(&settings.linear, ns), 1);
	if (hit->plain)
		return true;
	keep_if_slow(&(struct ended_call){ hit->ctx, call, hit->is_keyed ? hit->owner : NULL, ns,
					   hit->generation, hit->in_user_code,
					   hit->is_resuming ? hit->current : NULL });
	call_release(call, hit->generation);
	return true;
}

/* The calls that a loop ends without a duration. */
struct dropping {
	struct task_state *state;
	__u32 stack;
	__u32 generation;
	__u32 outcome;
};

shared_inline void drop_top(struct task_state *state, enum call_stack stack, __u32 generation,
			    enum cell outcome)
{
	const struct call *top = stack_top(state, stack);

	if (top)
		call_drop(state, top, generation, outcome);
	stack_pop(state, stack);
}

static long drop_next(__u32 index, struct dropping *dropping)
{
	if (dropping->stack == KERNEL_CALLS)
		drop_top(dropping->state, KERNEL_CALLS, dropping->generation, dropping->outcome);
	else
		drop_top(dropping->state, USER_CALLS, dropping->generation, dropping->outcome);
	return 0;
}

/* Ends the innermost calls of a stack without a duration. The stack has at least count calls. */
__noinline int calls_drop(struct task_state *state, __u32 stack, __u32 count, __u32 generation,
			  __u32 outcome)
{
	struct dropping dropping = { state, stack, generation, outcome };

	if (state)
		bpf_loop(count, drop_next, &dropping, 0);
	return 0;
}
