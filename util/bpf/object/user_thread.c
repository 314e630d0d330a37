#include "util/bpf/object/user_thread.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/user.h>

#include "util/base/macros.h"

/* Puts the true return address at this place of the copy, if the trampoline's is there. */
static bool restore_return(struct user_stack *stack, uint64_t slot, uint64_t address)
{
	uint64_t at = slot - stack->start;

	if (at >= stack->size || stack->size - at < sizeof(address) ||
	    memcmp(stack->bytes + at, &stack->trampoline, sizeof(address)) != 0)
		return false;
	memcpy(stack->bytes + at, &address, sizeof(address));
	return true;
}

/* The word at a place that the copy has. */
static uint64_t word_at(const struct user_stack *stack, uint64_t slot)
{
	uint64_t word;

	memcpy(&word, stack->bytes + (slot - stack->start), sizeof(word));
	return word;
}

static bool may_stand_for(const struct user_stack *stack, uint64_t word, uint64_t address)
{
	return word == address || (stack->replaced_count && word == stack->trampoline);
}

#ifdef __x86_64__

#define STACK_POINTER UNWIND_X86_SP
#define CODE_SEGMENT_32_BIT 0x23

/* The kernel's struct pt_regs begins as this one does. */
static void read_registers(const struct user_stack *stack, struct unwind_thread *thread)
{
	struct user_regs_struct user;

	memcpy(&user, stack->registers, sizeof(user));
	const uint64_t values[] = { user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi,
				    user.rbp, user.rsp, user.r8,  user.r9,  user.r10, user.r11,
				    user.r12, user.r13, user.r14, user.r15, user.rip };

	thread->machine = (uint16_t)user.cs == CODE_SEGMENT_32_BIT ? EM_386 : EM_X86_64;
	thread->pc = user.rip;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		unwind_set_register(thread, i, values[i]);
}

static void undo_uretprobe(struct user_stack *stack, const struct replaced_return *replaced,
			   struct unwind_thread *thread __attribute__((unused)))
{
	restore_return(stack, replaced->sp, replaced->address);
}

static bool keeps_return(const struct user_stack *stack,
			 const struct unwind_thread *thread __attribute__((unused)),
			 uint64_t entry_sp, uint64_t address)
{
	return may_stand_for(stack, word_at(stack, entry_sp), address);
}

#else

#define STACK_POINTER UNWIND_ARM64_SP
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* leaves a pointer's signature out */
#define FRAME_RECORD_SIZE 16 /* the next record's address, and a return address */
#define STATE_32_BIT 0x10 /* PSR_MODE32_BIT */

static void read_registers(const struct user_stack *stack, struct unwind_thread *thread)
{
	struct user_regs_struct user;

	memcpy(&user, stack->registers, sizeof(user));
	thread->machine = user.pstate & STATE_32_BIT ? EM_ARM : EM_AARCH64;
	thread->pc = user.pc;
	for (size_t i = 0; i < ARRAY_SIZE(user.regs); i++)
		unwind_set_register(thread, i, user.regs[i]);
	unwind_set_register(thread, UNWIND_ARM64_SP, user.sp);
}

/* The link register was replaced. The function has saved it in its frame, or it is still there. */
static void undo_uretprobe(struct user_stack *stack, const struct replaced_return *replaced,
			   struct unwind_thread *thread)
{
	uint64_t slot = MIN(replaced->sp, stack->start + stack->size);

	while (slot > thread->registers[STACK_POINTER]) {
		slot -= sizeof(uint64_t);
		if (restore_return(stack, slot, replaced->address))
			break;
	}
	if (thread->registers[UNWIND_ARM64_LR] == stack->trampoline)
		thread->registers[UNWIND_ARM64_LR] = replaced->address;
}

/* The outermost frame record below a stack pointer that the copy has; or 0. */
static uint64_t last_record_below(const struct user_stack *stack,
				  const struct unwind_thread *thread, uint64_t sp)
{
	uint64_t lowest = thread->registers[STACK_POINTER], record = 0;

	for (uint64_t next = thread->registers[UNWIND_ARM64_FP];
	     next >= lowest && next < sp && sp - next >= FRAME_RECORD_SIZE;
	     next = word_at(stack, record)) {
		record = next;
		lowest = record + FRAME_RECORD_SIZE;
	}
	return record;
}

/* Without frame records, the address can be anywhere in the frame, or still in its register. */
static bool keeps_return(const struct user_stack *stack, const struct unwind_thread *thread,
			 uint64_t entry_sp, uint64_t address)
{
	uint64_t record = last_record_below(stack, thread, entry_sp);
	uint64_t link = thread->registers[UNWIND_ARM64_LR] & ADDRESS_MASK;

	if (may_stand_for(stack, link, address))
		return true;
	if (record)
		return may_stand_for(stack, word_at(stack, record + sizeof(record)) & ADDRESS_MASK,
				     address);
	for (uint64_t at = thread->registers[STACK_POINTER]; at < entry_sp; at += sizeof(at)) {
		if (may_stand_for(stack, word_at(stack, at) & ADDRESS_MASK, address))
			return true;
	}
	return false;
}

#endif

void user_thread_read(struct user_stack *stack, struct unwind_thread *thread)
{
	uint64_t below_sp;

	read_registers(stack, thread);
	if (stack->stepped)
		thread->pc = stack->stepped;
	for (size_t i = 0; i < MIN(stack->replaced_count, USER_STACK_URETPROBES); i++)
		undo_uretprobe(stack, &stack->replaced[i], thread);
	below_sp = MIN(thread->registers[STACK_POINTER] - stack->start, stack->size);
	thread->stack = stack->bytes + below_sp;
	thread->stack_size = stack->size - below_sp;
}

bool user_thread_may_return(const struct user_stack *stack, uint64_t entry_sp, uint64_t address)
{
	struct unwind_thread thread = {};

	if (!stack->size)
		return true;
	read_registers(stack, &thread);
	if (entry_sp < thread.registers[STACK_POINTER])
		return false;
	if (entry_sp - stack->start > stack->size - sizeof(address))
		return true;
	return keeps_return(stack, &thread, entry_sp, address);
}
