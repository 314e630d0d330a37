/* Copies a task's user registers and stack, for util/bpf/object/stack_names.h to unwind. */
#pragma once

#include "bpf_skel/core/scope.h"
#include "bpf_skel/core/user_stack.h"

#ifdef __TARGET_ARCH_x86
typedef struct pt_regs user_registers;
#else
typedef struct user_pt_regs user_registers;
#endif

struct uprobe_task___stepping {
	unsigned long vaddr;
	struct uprobe *active_uprobe;
} __attribute__((preserve_access_index));

/* The kernel runs a probed instruction from a copy. This is the original's address; or 0. */
shared_inline __u64 stepped_instruction(const struct task_struct *task)
{
	const struct uprobe_task___stepping *uprobes = (const void *)BPF_CORE_READ(task, utask);

	return uprobes && BPF_CORE_READ(uprobes, active_uprobe) ? BPF_CORE_READ(uprobes, vaddr) : 0;
}

shared_inline void list_replaced_returns(const struct task_struct *task, struct user_stack *into)
{
	const struct return_instance *pending = BPF_CORE_READ(task, utask, return_instances);

	if (!pending)
		return;
	into->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
#pragma nounroll
	for (__u64 i = 0; pending && i < USER_STACK_URETPROBES; i++) {
		into->replaced[i].sp = BPF_CORE_READ(pending, stack);
		into->replaced[i].address = BPF_CORE_READ(pending, orig_ret_vaddr);
		into->replaced_count = i + 1;
		pending = BPF_CORE_READ(pending, next);
	}
}

/* Fills in all but the bytes, for any task that is in the kernel. False if it has no user side. */
shared_inline bool user_stack_locate(struct task_struct *task, struct user_stack *into)
{
	const user_registers *registers = (const void *)into->registers;

	into->time_ns = bpf_ktime_get_ns();
	into->pid = pid_of(task);
	into->size = 0;
	into->start = 0;
	into->replaced_count = 0;
	if (!memory_of(task))
		return false;
	bpf_probe_read_kernel(into->registers, sizeof(*registers), (void *)bpf_task_pt_regs(task));
	/* A kernel thread can borrow a process's memory, but its user registers are zeros. */
	into->start = PT_REGS_SP(registers) & -(__u64)USER_STACK_PAGE;
	if (!into->start)
		return false;
	into->stepped = stepped_instruction(task);
	list_replaced_returns(task, into);
	return true;
}

/*
 * For the current task, from any type of program. It never sleeps. It goes on past a page that it
 * cannot read, since one that was never touched, as under a large buffer, is not the stack's end.
 */
__noinline int user_stack_copy(struct user_stack *into)
{
	if (!into || !user_stack_locate(bpf_get_current_task_btf(), into))
		return 0;
#pragma unroll
	for (__u32 at = 0; at < sizeof(into->bytes); at += USER_STACK_PAGE) {
		if (!bpf_probe_read_user(into->bytes + at, USER_STACK_PAGE,
					 (const void *)(into->start + at)))
			into->size = at + USER_STACK_PAGE;
	}
	return 0;
}
