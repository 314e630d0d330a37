/* Takes the present stacks of a thread that ptool names. See util/bpf/object/task_stacks.h. */
#pragma once

#include "bpf_skel/core/slow_calls.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_iter__task {
	struct task_struct *task;
};

struct task_struct___on_cpu {
	int on_cpu;
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct task_snapshot);
} task_snapshot SEC(".maps");

/* The member's size differs between kernels, and its first byte says all. */
shared_inline bool is_on_cpu(const struct task_struct *task)
{
	__u8 on_cpu = 0;

	bpf_core_read(&on_cpu, sizeof(on_cpu),
		      &((const struct task_struct___on_cpu *)task)->on_cpu);
	return on_cpu;
}

static long note_area_end(struct task_struct *task, struct vm_area_struct *area, __u64 *end)
{
	*end = area->vm_end;
	return 0;
}

/*
 * The search fails, and does not wait, if the process's mappings are locked. A copy would then wait
 * for as long as the lock's holder is stuck.
 */
shared_inline void copy_stack_of(struct task_struct *task, struct user_stack *into)
{
	__u64 end = 0;

	if (!user_stack_locate(task, into) ||
	    bpf_find_vma(task, into->start, note_area_end, &end, 0))
		return;
#pragma unroll
	for (__u32 at = 0; at < sizeof(into->bytes); at += USER_STACK_PAGE) {
		if (into->start + at < end &&
		    !bpf_copy_from_user_task(into->bytes + at, USER_STACK_PAGE,
					     (const void *)(into->start + at), task, 0))
			into->size = at + USER_STACK_PAGE;
	}
}

/* An iterator over one thread. */
SEC("?iter.s/task")
int ptool_snapshot(struct bpf_iter__task *ctx)
{
	struct task_snapshot *snapshot = bpf_map_lookup_elem(&task_snapshot, &(__u32){ 0 });
	struct task_struct *task = ctx->task;

	if (!snapshot || !task)
		return 0;
	snapshot->is_running = is_on_cpu(task);
	record_waiting_callers(task, &snapshot->kernel);
	copy_stack_of(task, &snapshot->user);
	snapshot->has_hit_probe = task_state_find(task) != NULL;
	snapshot->is_taken = true;
	return 0;
}

/* A timer interrupts a thread that is running. */
SEC("?perf_event")
int ptool_snap_here(void *ctx)
{
	struct task_snapshot *snapshot = bpf_map_lookup_elem(&task_snapshot, &(__u32){ 0 });

	if (!snapshot || !snapshot->is_running)
		return 0;
	record_kernel_callers(ctx, &snapshot->kernel);
	user_stack_copy(&snapshot->user);
	barrier();
	snapshot->is_running = false;
	return 0;
}
