/* Tasks and cgroups come and go, and the run ends. */
#pragma once

#include "bpf_skel/core/keyed.h"
#include "bpf_skel/core/pair_slots.h"

/* Ends all the calls of a task that is not in a probe, and never will be again in this run. */
__noinline int drop_all_calls(struct task_state *state, __u32 generation, __u32 outcome)
{
	if (!state)
		return 0;
	calls_drop(state, KERNEL_CALLS, state->depth[KERNEL_CALLS], generation, outcome);
	calls_drop(state, USER_CALLS, state->depth[USER_CALLS], generation, outcome);
	pair_slots_free(state, generation, outcome);
	return 0;
}

shared_inline void forget_task(const struct task_struct *task)
{
	struct task_state *state = task_state_find(task);
	__u32 generation = READ_ONCE(current_generation);

	if (!state || generation == GENERATION_STOPPED)
		return;
	drop_all_calls(state, generation, CELL_TASK_ENDED);
	task_state_free(task, state);
}

/* This comes after the task's last call, and before its address can be another's. */
SEC("raw_tp/sched_process_free")
int BPF_PROG(ptool_task_free, struct task_struct *task)
{
	forget_task(task);
	return 0;
}

/*
 * Unlike sched_process_fork, this fires with preemption off, so the kernel never skips it. It runs
 * in the parent. Every new task's bits are written, so an id that is reused does not stay a member.
 */
SEC("?deferred")
int BPF_PROG(ptool_task_new, struct task_struct *child)
{
	bool inherits;

	/*
	 * Where the kernel preempts, it may have skipped the freeing of this address's last task.
	 */
	if (settings.preempts)
		forget_task(child);
	if (settings.all_tasks)
		return 0;
	if (settings.has_threads)
		set_member(MEMBER_THREAD, tid_of(child), false);
	if (child->pid != child->tgid)
		return 0;
	inherits =
		settings.inherit && is_member(MEMBER_PROCESS, pid_of(bpf_get_current_task_btf()));
	set_member(MEMBER_PROCESS, pid_of(child), inherits);
	return 0;
}

/* A thread that calls execve takes the id of its process. */
SEC("?deferred")
int BPF_PROG(ptool_task_exec, struct task_struct *task, int old_tid)
{
	bool watched;

	if (old_tid == task->pid)
		return 0;
	watched = task_state_find(task) ||
		  (!settings.in_namespace && is_member(MEMBER_THREAD, old_tid));
	set_member(MEMBER_THREAD, tid_of(task), watched);
	return 0;
}

/* The paths of the cgroups that were removed during the run, by id. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* REMOVED_CGROUPS_MAX under --by cgroup */
	__type(key, __u64);
	__type(value, char[CGROUP_PATH_SIZE]);
} removed_cgroups SEC(".maps");

SEC("?deferred")
int BPF_PROG(ptool_cgroup_rm, struct cgroup *cgroup, const char *path)
{
	static const char empty[CGROUP_PATH_SIZE];
	__u64 id = cgroup->kn->id;
	char *kept;

	bpf_map_update_elem(&removed_cgroups, &id, empty, BPF_ANY);
	kept = bpf_map_lookup_elem(&removed_cgroups, &id);
	if (kept)
		bpf_probe_read_kernel_str(kept, CGROUP_PATH_SIZE, path);
	return 0;
}

/* A task keeps its state for a while after it has exited. */
shared_inline void sweep_task(struct task_state *state, __u32 generation)
{
	struct task_struct *task = (struct task_struct *)state->address;

	drop_all_calls(state, generation,
		       BPF_CORE_READ(task, exit_state) ? CELL_TASK_ENDED : CELL_UNFINISHED);
}

static long sweep_slot(__u64 slot, const __u32 *generation)
{
	if (slot < SLOT_COUNT && slot_owners[slot])
		sweep_task(slot_state(slot), *generation);
	return 0;
}

static long sweep_spare(void *map, const __u64 *task, struct task_state *state,
			const __u32 *generation)
{
	sweep_task(state, *generation);
	return 0;
}

/* Run by ptool once the probes have stopped, to count the open calls in the last generation. */
SEC("raw_tp")
int BPF_PROG(ptool_sweep, __u32 generation)
{
	bpf_loop(SLOT_COUNT, sweep_slot, &generation, 0);
	if (has_spare_slots)
		bpf_for_each_map_elem(&spare_slots, sweep_spare, &generation, 0);
	keyed_sweep(generation);
	return 0;
}
