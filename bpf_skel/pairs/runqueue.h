/*
 * -e runqueue: each wait of a task for a CPU, keyed by the task. All these events fire under the
 * lock of the task's run queue, with interrupts off, so the kernel never skips them.
 */
#pragma once

#include "bpf_skel/pairs/pair.h"

#define TASK_STATE_RUNNING 0
#define CGROUP_DEPTH_MAX 64

/* The id of the cgroup of --cgroup. The kernel's helper tests only the current task. */
__u64 counted_cgroup_id;

__noinline int is_in_counted_cgroup(__u64 address)
{
	struct cgroup___pairs *cgroup = (void *)address;

#pragma nounroll
	for (int i = 0; cgroup && i < CGROUP_DEPTH_MAX; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == counted_cgroup_id)
			return true;
		cgroup = (void *)BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/* An idle task never waits for its CPU. */
shared_inline bool can_wait(struct task_struct *task)
{
	return task->pid && task_is_watched(task);
}

shared_inline bool wait_is_wanted(struct task_struct *task)
{
	const struct task_struct___pairs *more = (const void *)task;

	if (settings.held_command && task->self_exec_id == task->parent_exec_id &&
	    tid_of(task) == settings.held_command)
		return false;
	if (settings.has_cpus && !cpu_counts(more->thread_info.cpu))
		return false;
	return !settings.has_cgroup ||
	       is_in_counted_cgroup((__u64)BPF_CORE_READ(more, cgroups, dfl_cgrp));
}

shared_inline __u64 task_tag(const struct task_struct *task)
{
	return keyed_tag(loaded_constant(PAIR_SITE), address_of(task));
}

shared_inline void begin_wait(void *ctx, struct task_struct *task, bool preempted)
{
	struct hit hit = keyed_hit(ctx, task);
	struct runqueue_entry wait = { .preempted = preempted };
	struct keyed_call *entry;
	__u64 tag = task_tag(task);
	int index;

	if (hit.generation >= GENERATIONS || !wait_is_wanted(task))
		return;
	/* A task that was preempted on its way to sleep is woken while it waits already. */
	if (!preempted && keyed_find(tag) >= 0)
		return;
	hit.source = &wait;
	index = keyed_add(tag);
	entry = keyed_entry(index);
	if (unlikely(!entry)) {
		count_without_room();
		return;
	}
	if (loaded_constant(PAIR_NEEDS_OWNER)) {
		describe_owner(&wait.owner, task);
		entry->owner = wait.owner;
	}
	if (keyed_begin(&hit, entry))
		call_start(&hit, &entry->call);
	keyed_publish(index, tag, entry, hit.generation);
}

/* For sched_wakeup and sched_wakeup_new. A task can be woken before it has left its CPU. */
SEC("?deferred")
int BPF_PROG(ptool_runnable, struct task_struct *task)
{
	if (can_wait(task) && !((const struct task_struct___pairs *)task)->on_cpu)
		begin_wait(ctx, task, false);
	return 0;
}

SEC("?deferred")
int BPF_PROG(ptool_running, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	const struct task_struct___pairs *leaving = (const void *)prev;
	struct hit hit = keyed_hit(ctx, next);
	struct other_task before;

	if (hit.generation < GENERATIONS && can_wait(next)) {
		if (loaded_constant(PAIR_FILLS_SOURCE))
			describe_other(&before, prev);
		hit.source = &before;
		hit.is_resuming = true;
		keyed_finish(&hit, task_tag(next));
	}
	/* A preempted task stays runnable whatever its state, and so does one that yields. */
	if ((preempt || leaving->__state == TASK_STATE_RUNNING) && can_wait(prev))
		begin_wait(ctx, prev, true);
	return 0;
}
