/*
 * A cgroup's CPU limit has no tracepoint, and looks like a wait for a CPU. But each of the cgroup's
 * queues sums the time for which it was throttled, and that tells the two apart.
 */
#pragma once

#include "bpf_skel/core/places.h"

#define QUOTA_UNLIMITED (~0ULL)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
	__u64 clock;
	__u64 clock_pelt;
	unsigned long lost_idle_time;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_pelt;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_self;
	__u64 throttled_clock_self_time;
};

struct cfs_bandwidth {
	__u64 quota;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct sched_entity___queued {
	struct cfs_rq *cfs_rq;
};

struct task_struct___limited {
	struct sched_entity___queued se;
	struct task_group *sched_task_group;
	bool throttled;
};

#pragma clang attribute pop

/* The innermost group of the task that has a limit, or NULL. */
shared_inline struct task_group *limiting_group(struct task_struct *task)
{
	struct task_group *group = NULL;

	if (!bpf_core_field_exists(group->cfs_bandwidth.quota))
		return NULL;
	group = ((struct task_struct___limited *)task)->sched_task_group;
#pragma nounroll
	for (int level = 0; level < LIMIT_LEVELS_MAX && group->parent; level++) {
		if (group->cfs_bandwidth.quota != QUOTA_UNLIMITED)
			return group;
		group = group->parent;
	}
	return NULL;
}

/* For how long a queue has been throttled so far. Before Linux 6.6 only a scaled clock tells. */
__noinline __u64 throttled_time_of(__u64 address)
{
	struct cfs_rq *queue = (void *)address;
	__u64 past_ns, since_ns;

	if (bpf_core_field_exists(queue->throttled_clock_self)) {
		past_ns = BPF_CORE_READ(queue, throttled_clock_self_time);
		since_ns = BPF_CORE_READ(queue, throttled_clock_self);
		if (!since_ns)
			return past_ns;
		return past_ns + time_between(since_ns, BPF_CORE_READ(queue, rq, clock));
	}
	if (!bpf_core_field_exists(queue->throttled_clock_pelt))
		return 0;
	past_ns = BPF_CORE_READ(queue, throttled_clock_pelt_time);
	if (!BPF_CORE_READ(queue, throttle_count))
		return past_ns;
	since_ns = BPF_CORE_READ(queue, throttled_clock_pelt) +
		   BPF_CORE_READ(queue, rq, lost_idle_time);
	return past_ns + time_between(since_ns, BPF_CORE_READ(queue, rq, clock_pelt));
}

/* The task is on its queue, and begins to wait for a CPU. */
shared_inline void throttling_begin(struct wait *wait, struct task_struct *task)
{
	struct task_struct___limited *limited = (void *)task;

	/* From Linux 6.18 a task runs on in a throttled queue, until it leaves the kernel. */
	if (bpf_core_field_exists(limited->throttled) && !limited->throttled)
		return;
	wait->limiting_group = (__u64)limiting_group(task);
	if (likely(!READ_ONCE(wait->limiting_group)))
		return;
	wait->limited_queue = (__u64)BPF_CORE_READ(limited, se.cfs_rq);
	wait->throttled_ns = throttled_time_of(wait->limited_queue);
}

/* How much of a wait for a CPU, which ends now and took ns, was the limit's doing. */
shared_inline __u64 throttling_end(const struct wait *wait, __u64 ns)
{
	__u64 throttled_ns;

	if (likely(!wait->limiting_group))
		return 0;
	throttled_ns = time_between(wait->throttled_ns, throttled_time_of(wait->limited_queue));
	return throttled_ns < ns ? throttled_ns : ns;
}

/* The names tell the path under both versions of cgroups, and after the cgroup is gone. */
__noinline int send_limit(const struct task_state *state)
{
	struct limit_record *record;
	struct task_group *group;

	if (!bpf_core_field_exists(struct task_group, cfs_bandwidth) || !state)
		return 0;
	record = why_record_open(state, WHY_LIMIT, sizeof(*record));
	if (!record)
		return 0;
	group = (struct task_group *)state->clocks.wait.limiting_group;
	record->levels = 0;
#pragma nounroll
	for (int level = 0; level < LIMIT_LEVELS_MAX && BPF_CORE_READ(group, parent); level++) {
		struct kernfs_node *node = BPF_CORE_READ(group, css.cgroup, kn);

		bpf_probe_read_kernel_str(record->names[level], LIMIT_NAME_SIZE,
					  BPF_CORE_READ(node, name));
		record->levels = level + 1;
		group = BPF_CORE_READ(group, parent);
	}
	why_record_send(record);
	return 0;
}
