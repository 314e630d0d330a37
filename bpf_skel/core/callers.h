/* Who called: the kernel or user stack of a slow call. */
#pragma once

#include "bpf_skel/core/scope.h"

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

struct user_walk {
	struct slow_record *record;
	__u64 address;
	__u64 frame_pointer;
};

static long add_file_place(struct task_struct *task, struct vm_area_struct *area,
			   struct user_walk *walk)
{
	__u64 index = walk->record->frames;

	if (index < SLOW_STACK_MAX / 2) {
		walk->record->user[index].inode = BPF_CORE_READ(area, vm_file, f_inode, i_ino);
		walk->record->user[index].offset =
			walk->address - area->vm_start + (area->vm_pgoff << settings.page_shift);
		walk->record->frames = index + 1;
	}
	return 0;
}

static long add_user_caller(__u32 index, struct user_walk *walk)
{
	if (bpf_find_vma(bpf_get_current_task_btf(), walk->address, add_file_place, walk, 0))
		return 1;
	walk->address = read_user_word(walk->frame_pointer + sizeof(__u64));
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
