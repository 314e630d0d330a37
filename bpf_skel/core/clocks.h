/*
 * A task's clocks, for --why: how long it has spent on each cause but running. They run while it
 * has an open call, and a call's share is their difference. The programs in why/ advance them.
 */
#pragma once

#include "bpf_skel/core/scope.h"
#include "bpf_skel/core/why_shared.h"

/* A stretch of time on a CPU. What no other cause takes of it meanwhile goes to one cause. */
struct span {
	__u64 begin_ns; /* 0 while it is closed */
	__u64 taken_ns; /* the sum of the clocks then */
};

/* The time for which a task is off the CPU: first blocked, if at all, and then runnable. */
struct wait {
	__u64 begin_ns; /* 0 while it is on a CPU */
	__u64 runnable_ns; /* 0 while it is blocked */
	__u64 weight_ns; /* of the blocked part, if that is to be a place; else 0 */
	__u64 limiting_group; /* the task_group whose CPU limit can hold it back; or 0 */
	__u64 limited_queue; /* its cfs_rq then */
	__u64 throttled_ns; /* that queue's own clock of such time, at runnable_ns */
	__u16 cpu; /* on whose queue it is, if is_queued */
	__u16 cause; /* of the blocked part */
	bool is_sampled;
	bool is_queued; /* on a CPU's queue, which comes a little after it is runnable */
};

enum interrupt_level {
	SOFT_INTERRUPT,
	HARD_INTERRUPT,
	INTERRUPT_LEVELS
};

struct task_clocks {
	__u64 ns[CAUSES];
	__u64 changed_ns; /* when one of them last advanced */
	__u64 lane; /* of its innermost call; see places.h */
	__u64 placed_ns; /* when a place was last sent */
	struct user_position wanted_stack; /* of a place that lacks its user stack; or zeros */
	struct wait wait;
	struct span interrupts[INTERRUPT_LEVELS];
	struct span lock_wait;
	struct lock_identity lock;
	struct actor lock_holder;
};

/* An interrupt can come at any point, and add to the same clock. */
shared_inline void clock_advance(struct task_clocks *clocks, __u64 cause, __u64 ns, __u64 now_ns)
{
	__sync_fetch_and_add(&clocks->ns[cause % CAUSES], ns);
	if (now_ns > clocks->changed_ns)
		clocks->changed_ns = now_ns;
}

shared_inline __u64 clocks_sum(const struct task_clocks *clocks)
{
	__u64 sum = 0;

#pragma unroll
	for (int cause = CAUSE_RUNNING + 1; cause < CAUSES; cause++)
		sum += clocks->ns[cause];
	return sum;
}

/* The clocks of two CPUs can differ by a little, so a later time can be the lower one. */
shared_inline __u64 time_between(__u64 begin_ns, __u64 end_ns)
{
	return end_ns > begin_ns ? end_ns - begin_ns : 0;
}

shared_inline void span_open(struct task_clocks *clocks, struct span *span)
{
	span->taken_ns = clocks_sum(clocks);
	barrier();
	span->begin_ns = bpf_ktime_get_ns();
}

shared_inline __u64 span_so_far(const struct task_clocks *clocks, const struct span *span,
				__u64 now_ns)
{
	__u64 taken_ns = clocks_sum(clocks) - span->taken_ns;

	return time_between(span->begin_ns + taken_ns, now_ns);
}

/* Returns the time that went to the cause. */
shared_inline __u64 span_close(struct task_clocks *clocks, struct span *span, enum cause cause,
			       __u64 now_ns)
{
	__u64 ns = span_so_far(clocks, span, now_ns);

	span->begin_ns = 0;
	clock_advance(clocks, cause, ns, now_ns);
	return ns;
}
