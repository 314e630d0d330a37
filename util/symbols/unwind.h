/*
 * The unwinder: from a thread's registers and a copy of the top of its stack to its callers. It
 * follows .eh_frame and .debug_frame, and frame pointers through code that has neither. Any bytes
 * are safe to pass. What it learns of a file stays with that file, so it is not thread-safe.
 */
#pragma once

#include <elf.h>

#include "util/symbols/elf_file.h"

#define UNWIND_REGISTERS 32

/* As many as the kernel puts in a call chain by default. */
#define UNWIND_FRAMES_MAX 127

/* DWARF's numbers for the registers. Those of arm64 are x0 to x30, then sp. */
enum {
	UNWIND_X86_AX,
	UNWIND_X86_DX,
	UNWIND_X86_CX,
	UNWIND_X86_BX,
	UNWIND_X86_SI,
	UNWIND_X86_DI,
	UNWIND_X86_BP,
	UNWIND_X86_SP,
	UNWIND_X86_R8, /* and so on, to r15 */
	UNWIND_X86_IP = 16,
	UNWIND_ARM64_FP = 29,
	UNWIND_ARM64_LR,
	UNWIND_ARM64_SP,
};

struct unwind_thread {
	uint16_t machine; /* EM_X86_64 or EM_AARCH64; any other gives only the first frame */
	bool at_function_edge; /* pc is at a function's start or at its return, as for a uprobe */
	uint64_t pc;
	uint32_t known; /* a bit for each register that is set */
	uint64_t registers[UNWIND_REGISTERS];
	const void *stack; /* the bytes from the stack pointer up */
	size_t stack_size;
};

static inline void unwind_set_register(struct unwind_thread *thread, unsigned int number,
				       uint64_t value)
{
	thread->registers[number] = value;
	thread->known |= 1U << number;
}

struct unwind_frame {
	uint64_t address; /* in a caller, the return address less one, which is within the call */
	/* The locator sets these. */
	struct elf_file *file; /* NULL for code with no file, such as a JIT's */
	uint64_t offset; /* in the file */
	void *owner; /* for the locator's own use */
};

/* Fills in a frame from its address. False if no code is mapped there, which ends the stack. */
typedef bool unwind_locator(void *context, struct unwind_frame *frame);

/*
 * Lists the frames, innermost first, and returns how many. The first is always there, mapped or
 * not. The list ends early where the copy of the stack does. See elf_inlines.h for inlined
 * functions.
 */
size_t unwind(const struct unwind_thread *thread, unwind_locator *locate, void *context,
	      struct unwind_frame frames[UNWIND_FRAMES_MAX]);
