/* How each processor calls and returns. */
#pragma once

#include <asm/bpf_perf_event.h>

#include "bpf_skel/core/callers.h"
#include "bpf_skel/user/shared.h"

const volatile struct user_settings user_settings = {};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct___x86 {
	unsigned long fsbase;
	unsigned long features;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};

struct arch_uprobe___x86 {
	__u8 insn[2];
};

struct uprobe_task___x86 {
	struct arch_uprobe___x86 *auprobe;
};

struct uprobe___x86 {
	struct list_head___user {
		void *next;
	} consumers;
	struct arch_uprobe___x86 arch;
};

#pragma clang attribute pop

#ifdef __TARGET_ARCH_x86

#define CALL_SIZE 5
#define RETURN_SLOT 8 /* what a call pushes */

#define OPCODE_RETURN 0xc3
#define TRAP_FLAG 0x100
#define HAS_SHADOW_STACK 0x1 /* ARCH_SHSTK_SHSTK */
#define USER_ADDRESS_END (1ULL << 47)

/* It is global for the verifier's sake, as current_process() is. */
__noinline __u64 return_address_in(__u64 slot)
{
	return read_return_address(bpf_get_current_task_btf(), slot);
}

/* At an entry or a return. */
shared_inline __u64 return_address_at(const struct task_struct *current, struct pt_regs *ctx)
{
	return return_address_in(PT_REGS_SP(ctx));
}

shared_inline __u64 thread_pointer(const struct task_struct *current)
{
	return ((const struct task_struct___x86 *)current)->thread.fsbase;
}

shared_inline __u64 goroutine_register(const struct pt_regs *ctx)
{
	return ctx->r14;
}

shared_inline __u64 first_go_argument(const struct pt_regs *ctx)
{
	return ctx->rax;
}

/* Whether a frame that is not below the stack pointer still has its return address. */
__noinline int frame_is_intact(__u64 sp, __u64 return_address)
{
	return read_return_address(bpf_get_current_task_btf(), sp) == return_address;
}

/* Any other program on this instruction would find the registers changed. */
shared_inline bool has_one_consumer(const struct arch_uprobe___x86 *instruction)
{
	const void *uprobe = (void *)instruction - bpf_core_field_offset(struct uprobe___x86, arch);
	__u64 ends[2];

	return !bpf_probe_read_kernel(
		       ends, sizeof(ends),
		       uprobe + bpf_core_field_offset(struct uprobe___x86, consumers)) &&
	       ends[0] == ends[1];
}

/*
 * The kernel single-steps a probed return, which takes a second trap. From Linux 6.18 a program
 * can do the return instead. Whatever is not plain about one is left to the processor.
 */
shared_inline void emulate_return(const struct task_struct *current, struct pt_regs *ctx,
				  __u64 return_address)
{
	const struct task_struct___x86 *task = (const void *)current;
	const struct uprobe_task___x86 *uprobes = (const void *)current->utask;

	if (!user_settings.emulates_returns || uprobes->auprobe->insn[0] != OPCODE_RETURN)
		return;
	if (bpf_core_field_exists(task->thread.features) &&
	    (task->thread.features & HAS_SHADOW_STACK))
		return;
	/* A debugger is stepping, or a uretprobe may have replaced the address. */
	if ((ctx->eflags & TRAP_FLAG) || current->utask->return_instances)
		return;
	if (!return_address || return_address >= USER_ADDRESS_END ||
	    return_address == PT_REGS_IP(ctx) || !has_one_consumer(uprobes->auprobe))
		return;
	ctx->rip = return_address;
	ctx->rsp += RETURN_SLOT;
}

#else

#define CALL_SIZE 4
#define RETURN_SLOT 0

#define GOROUTINE_REGISTER 28
#define ADDRESS_MASK ((1ULL << 48) - 1) /* leaves a pointer's signature out */
#define FRAMES_MAX 256

shared_inline __u64 return_address_at(const struct task_struct *current, struct pt_regs *ctx)
{
	const struct uprobe_task *uprobes = current->utask;

	if (likely(!uprobes || !uprobes->return_instances))
		return PT_REGS_RET(ctx);
	return undo_uretprobe(PT_REGS_SP(ctx), PT_REGS_RET(ctx));
}

shared_inline __u64 thread_pointer(const struct task_struct *current)
{
	return ((const struct task_struct___arm64 *)current)->thread.uw.tp_value;
}

shared_inline __u64 goroutine_register(const struct pt_regs *ctx)
{
	return ((const struct user_pt_regs *)ctx)->regs[GOROUTINE_REGISTER];
}

shared_inline __u64 first_go_argument(const struct pt_regs *ctx)
{
	return PT_REGS_PARM1(ctx);
}

struct frame_search {
	__u64 sp;
	__u64 frame_pointer;
	__u64 return_address;
};

static long climb_frame(__u32 index, struct frame_search *search)
{
	if (!search->frame_pointer || search->frame_pointer >= search->sp)
		return 1;
	search->return_address = read_user_word(search->frame_pointer + sizeof(__u64));
	search->frame_pointer = read_user_word(search->frame_pointer);
	return 0;
}

/* A function's return address is in the last frame record below its entry's stack pointer. */
__noinline int frame_is_intact(__u64 sp, __u64 return_address)
{
	const struct pt_regs *user = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct frame_search search = { sp, PT_REGS_FP(user), PT_REGS_RET(user) };

	bpf_loop(FRAMES_MAX, climb_frame, &search, 0);
	return undo_uretprobe(sp, search.return_address & ADDRESS_MASK) == return_address;
}

/* The kernel does that itself. */
shared_inline void emulate_return(const struct task_struct *current, struct pt_regs *ctx,
				  __u64 return_address)
{
}

#endif
