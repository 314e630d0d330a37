/* Who called: the kernel or user stack of a slow call. */
#pragma once

#include "bpf_skel/core/stacks.h"

shared_inline void record_kernel_callers(void *ctx, struct slow_record *record)
{
	long size = bpf_get_stack(ctx, record->kernel, sizeof(record->kernel), 0);

	if (size > 0)
		record->frames = (__u64)size / sizeof(*record->kernel);
}

/* 0 if it can't be read. */
shared_inline __u64 read_user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

/* The kernel's MAX_URETPROBE_DEPTH. */
#define URETPROBES_MAX 64

/*
 * Another tracer's uretprobe replaces a return address with that of the kernel's trampoline, and
 * keeps the true one in a list. This returns the true one, for a word that was read from slot.
 */
__noinline __u64 undo_uretprobe(__u64 slot, __u64 word)
{
	const struct task_struct *current = bpf_get_current_task_btf();
	const struct return_instance *pending = BPF_CORE_READ(current, utask, return_instances);

	if (word != BPF_CORE_READ(current, mm, uprobes_state.xol_area, vaddr))
		return word;
#pragma nounroll
	for (int i = 0; pending && i < URETPROBES_MAX; i++) {
		if (BPF_CORE_READ(pending, stack) == slot)
			return BPF_CORE_READ(pending, orig_ret_vaddr);
		pending = BPF_CORE_READ(pending, next);
	}
	return word;
}

/* The return address that the program put at this place on its stack; 0 if it can't be read. */
shared_inline __u64 read_return_address(const struct task_struct *current, __u64 slot)
{
	const struct uprobe_task *uprobes = current->utask;
	__u64 word = read_user_word(slot);

	if (likely(!uprobes || !uprobes->return_instances))
		return word;
	return undo_uretprobe(slot, word);
}

struct user_walk {
	struct slow_record *record;
	__u64 address;
	__u64 frame_pointer;
};

static long add_file_place(struct task_struct *task, struct vm_area_struct *area,
			   struct user_walk *walk)
{
	const struct inode *inode = BPF_CORE_READ(area, vm_file, f_inode);
	struct file_place place = {
		.inode = BPF_CORE_READ(inode, i_ino),
		.device = BPF_CORE_READ(inode, i_sb, s_dev),
		.size = BPF_CORE_READ(inode, i_size),
		.offset = walk->address - area->vm_start + (area->vm_pgoff << settings.page_shift),
	};
	__u64 index = walk->record->frames;

	if (index < SLOW_STACK_MAX / 2) {
		walk->record->user[index] = place;
		walk->record->frames = index + 1;
	}
	return 0;
}

static long add_user_caller(__u32 index, struct user_walk *walk)
{
	struct task_struct *current = bpf_get_current_task_btf();

	if (bpf_find_vma(current, walk->address, add_file_place, walk, 0))
		return 1;
	walk->address = read_return_address(current, walk->frame_pointer + sizeof(__u64));
	walk->frame_pointer = read_user_word(walk->frame_pointer);
	return 0;
}

/* The caller is always known. The frames above it are, as far as they keep frame pointers. */
shared_inline void record_user_callers(__u64 return_address, __u64 frame_pointer,
				       struct slow_record *record)
{
	struct user_walk walk = { record, return_address, frame_pointer };

	bpf_loop(SLOW_STACK_MAX / 2, add_user_caller, &walk, 0);
}
