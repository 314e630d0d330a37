/*
 * The state of each watched task. A task claims a slot once, near the hash of its address, and
 * from then on finds it by reading a table that only changes when tasks come and go. The few that
 * find no free slot nearby get theirs from a hash map.
 */
#pragma once

#include "bpf_skel/latency_filter.h"

#define SLOT_BITS 12
#define SLOT_WAYS 4
#define SLOT_COUNT ((1 << SLOT_BITS) + SLOT_WAYS)

/* An open call. */
struct frame {
	__u32 address; /* the low half of its place on the stack */
	__u16 site;
	__u16 cpu;
	__u64 start_ns; /* 0 if the call is not counted */
	struct group_id group;
};

/* A whole number of cache lines, which fits a 1 KB allocation of the hash map. */
struct task_slot {
	__u32 busy; /* which probe the task is in; or 0 */
	__u32 depth;
	__u32 stack_low; /* the task's own stack, in low halves as in a frame */
	__u32 stack_high;
	struct frame frames[KERNEL_DEPTH_MAX];
	struct frame pair;
} __attribute__((aligned(64)));

__u64 slot_owners[SLOT_COUNT] __attribute__((aligned(64)));

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SLOT_COUNT + 1); /* the last stays zeroed, as the model of a new one */
	__uint(map_flags, BPF_F_MMAPABLE); /* for its page alignment */
	__type(key, __u32);
	__type(value, struct task_slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TASKS_MAX);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u64);
	__type(value, struct task_slot);
} spare_slots SEC(".maps");

/* The verifier lets only a number be hashed or compared by order, and takes this copy for one. */
shared_inline __u32 low_half(const void *pointer)
{
	__u32 half;

	asm("%0 = %1" : "=w"(half) : "w"((__u32)(__u64)pointer));
	return half;
}

/* Where a task's ways begin, as a byte offset into slot_owners. */
shared_inline __u64 home_offset(__u64 task)
{
	return (__u32)task * 0x61c88647U >> (32 - SLOT_BITS - 3) & ~7U;
}

shared_inline __u64 *owners_at(__u64 offset)
{
	return (void *)slot_owners + offset;
}

shared_inline struct task_slot *slot_at(__u32 index)
{
	return bpf_map_lookup_elem(&slots, &index);
}

/* The index of the task's slot, if it is in one of the ways from first on; else -1. */
shared_inline int slot_owned_by(__u64 task, __u64 home, int first)
{
	const __u64 *owners = owners_at(home);

#pragma unroll
	for (int way = first; way < SLOT_WAYS; way++) {
		if (owners[way] == task)
			return home / sizeof(*owners) + way;
	}
	return -1;
}

shared_inline int claim_slot(__u64 task, __u64 home)
{
	__u64 *owners = owners_at(home);

#pragma unroll
	for (int way = 0; way < SLOT_WAYS; way++) {
		/* An interrupt may have claimed one for this task meanwhile. */
		__u64 owner = __sync_val_compare_and_swap(&owners[way], 0, task);

		if (!owner || owner == task)
			return home / sizeof(*owners) + way;
	}
	return -1;
}

shared_inline struct task_slot *new_slot(__u64 task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	int index = claim_slot(task, home_offset(task));
	struct task_slot *slot = slot_at(index < 0 ? SLOT_COUNT : index);

	if (slot && index < 0) {
		bpf_map_update_elem(&spare_slots, &task, slot, BPF_NOEXIST);
		slot = bpf_map_lookup_elem(&spare_slots, &task);
	}
	if (slot) {
		slot->stack_low = low_half(current->stack);
		slot->stack_high = low_half((void *)bpf_task_pt_regs(current));
	}
	return slot;
}

/*
 * False if the current task is not watched. Else slot is its own, or NULL. With create, a watched
 * task gets its first.
 */
shared_inline bool find_slot(bool create, struct task_slot **slot)
{
	__u64 task = bpf_get_current_task(), home = home_offset(task), key;
	int index;

	if (likely(*owners_at(home) == task)) {
		*slot = slot_at(home / sizeof(*slot_owners));
		return true;
	}
	index = slot_owned_by(task, home, 1);
	if (index >= 0) {
		*slot = slot_at(index);
		return true;
	}
	if (!task_is_watched(bpf_get_current_task_btf()))
		return false;
	key = task;
	*slot = bpf_map_lookup_elem(&spare_slots, &key);
	if (!*slot && create)
		*slot = new_slot(task);
	return true;
}

/* This comes after the task's last call, and before its address can be another's. */
SEC("?raw_tp/sched_process_free")
int BPF_PROG(on_task_freed, __u64 task)
{
	int index = slot_owned_by(task, home_offset(task), 0);
	struct task_slot *slot = slot_at(index);

	if (!slot || index < 0 || index >= SLOT_COUNT) {
		if (bpf_map_lookup_elem(&spare_slots, &task))
			bpf_map_delete_elem(&spare_slots, &task);
		return 0;
	}
	slot->busy = slot->depth = slot->pair.start_ns = 0;
	__sync_lock_test_and_set(&slot_owners[index], 0);
	return 0;
}

/* A thread that calls execve takes the id of its process. */
SEC("?tp_btf/sched_process_exec")
int BPF_PROG(on_thread_exec, struct task_struct *task, int old_tid)
{
	struct task_slot *slot;

	if (old_tid != task->pid)
		set_member(MEMBER_THREAD, tid_of(task),
			   find_slot(false, &slot) ||
				   (!settings.in_namespace && is_member(MEMBER_THREAD, old_tid)));
	return 0;
}
