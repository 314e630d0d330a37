/* The system call that the current task is in. */
#pragma once

#include "bpf_skel/core/scope.h"

#define X86_IN_COMPAT_SYSCALL 0x2 /* TS_COMPAT */
#define ARM64_32BIT_TASK (1UL << 22) /* TIF_32BIT */

struct pt_regs___syscall {
	int syscallno;
} __attribute__((preserve_access_index));

/* Its number. Negative if the task entered the kernel in another way. */
shared_inline long current_syscall(void)
{
	const void *registers = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());

#ifdef __TARGET_ARCH_x86
	return ((const struct pt_regs *)registers)->orig_rax;
#else
	return ((const struct pt_regs___syscall *)registers)->syscallno;
#endif
}

/* 32-bit system calls have numbers of their own. */
shared_inline bool task_in_32_bit_syscall(const struct task_struct *task)
{
#ifdef __TARGET_ARCH_x86
	return task->thread_info.status & X86_IN_COMPAT_SYSCALL;
#else
	return task->thread_info.flags & ARM64_32BIT_TASK;
#endif
}

shared_inline bool in_32_bit_syscall(void)
{
	return task_in_32_bit_syscall(bpf_get_current_task_btf());
}
