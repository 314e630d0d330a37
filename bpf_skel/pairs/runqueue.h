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
	struct cgroup *cgroup = (void *)address;

#pragma nounroll
	for (int i = 0; cgroup && i < CGROUP_DEPTH_MAX; i++) {
		if (BPF_CORE_READ(cgroup, kn, id) == counted_cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/* A kernel worker often runs for a moment between a hog and the task that it has starved. */
#define RECENT_TURNS 16

struct turn {
	__u64 begin_ns;
	__u64 end_ns;
	struct other_task task;
};

/* The last tasks that had a CPU, kept only if an expression asks who had it. */
struct recent_turns {
	__u64 latest;
	struct turn turns[RECENT_TURNS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct recent_turns);
} recent_turns SEC(".maps");

shared_inline struct recent_turns *turns_of_this_cpu(void)
{
	return bpf_map_lookup_elem(&recent_turns, &(__u32){ 0 });
}

shared_inline void note_turn(struct task_struct *task)
{
	struct recent_turns *recent = turns_of_this_cpu();
	struct turn *turn;
	__u64 begin_ns;

	if (!recent)
		return;
	begin_ns = recent->turns[recent->latest % RECENT_TURNS].end_ns;
	turn = &recent->turns[++recent->latest % RECENT_TURNS];
	turn->begin_ns = begin_ns;
	turn->end_ns = bpf_ktime_get_ns();
	describe_other(&turn->task, task);
}

/* How much of one of the recent turns lies after that time. */
shared_inline __u64 turn_overlap(__u32 index, __u64 since_ns)
{
	const struct recent_turns *recent = turns_of_this_cpu();
	const struct turn *turn;

	if (!recent)
		return 0;
	turn = &recent->turns[index % RECENT_TURNS];
	return time_between(turn->begin_ns > since_ns ? turn->begin_ns : since_ns, turn->end_ns);
}

struct turn_search {
	__u64 since_ns;
	__u64 longest_ns;
	struct other_task *into;
};

static long take_turn_if_longer(__u32 index, struct turn_search *search)
{
	const struct recent_turns *recent = turns_of_this_cpu();
	__u64 ns = turn_overlap(index, search->since_ns);

	if (recent && ns > search->longest_ns) {
		search->longest_ns = ns;
		*search->into = recent->turns[index % RECENT_TURNS].task;
	}
	return 0;
}

/* Who had the longest turn on this CPU during the wait that has the tag. */
__noinline int find_longest_turn(__u64 tag, struct other_task *into)
{
	const struct keyed_call *entry = keyed_entry(keyed_find(tag));
	const struct recent_turns *recent = turns_of_this_cpu();
	struct turn_search search = { .into = into };

	if (!into || !entry || !recent)
		return 0;
	*into = recent->turns[recent->latest % RECENT_TURNS].task;
	search.since_ns = entry->call.start_ns;
	bpf_loop(RECENT_TURNS, take_turn_if_longer, &search, 0);
	return 0;
}

/* An idle task never waits for its CPU. */
shared_inline bool can_wait(struct task_struct *task)
{
	return task->pid && task_is_watched(task);
}

shared_inline bool wait_is_wanted(struct task_struct *task)
{
	if (is_command_before_exec(task))
		return false;
	if (settings.has_cpus && !cpu_counts(task->thread_info.cpu))
		return false;
	return !settings.has_cgroup ||
	       is_in_counted_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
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

	if (loaded_constant(PAIR_FILLS_SOURCE))
		note_turn(prev);
	if (hit.generation < GENERATIONS && can_wait(next)) {
		if (loaded_constant(PAIR_FILLS_SOURCE)) {
			before = (struct other_task){};
			find_longest_turn(task_tag(next), &before);
		}
		hit.source = &before;
		hit.is_resuming = true;
		keyed_finish(&hit, task_tag(next));
	}
	/* A preempted task stays runnable whatever its state, and so does one that yields. */
	if ((preempt || leaving->__state == TASK_STATE_RUNNING) && can_wait(prev))
		begin_wait(ctx, prev, true);
	return 0;
}
