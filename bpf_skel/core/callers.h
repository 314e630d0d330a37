/* Who called: the kernel's stack, and the return addresses on a user stack. */
#pragma once

#include "bpf_skel/core/scope.h"
#include "bpf_skel/core/slow_shared.h"

shared_inline void record_kernel_callers(void *ctx, struct kernel_stack *stack)
{
	long size = bpf_get_stack(ctx, stack->addresses, sizeof(stack->addresses), 0);

	stack->count = size > 0 ? (__u64)size / sizeof(*stack->addresses) : 0;
}

/* For a task that is off its CPU. */
shared_inline void record_waiting_callers(struct task_struct *task, struct kernel_stack *stack)
{
	long size = bpf_get_task_stack(task, stack->addresses, sizeof(stack->addresses), 0);

	stack->count = size > 0 ? (__u64)size / sizeof(*stack->addresses) : 0;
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
