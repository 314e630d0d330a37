/* What instructions do to the flow of control, and whether a uprobe may sit on them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to the target, or the next */
	FLOW_JUMP,
	FLOW_INDIRECT, /* a jump through a register or memory */
	FLOW_RETURN,
	FLOW_TRAP,
};

/* What an instruction leaves of the state that a function was called in, from least to most. */
enum entry_effect {
	/*
	 * It changes the stack pointer or the return address, or must not be parted from the next.
	 */
	SPARES_NOTHING,
	SPARES_FRAME, /* but not the arguments; or it can fault or take long */
	SPARES_C_ARGUMENTS, /* and takes no time to speak of */
	SPARES_GO_ARGUMENTS, /* too */
};

struct instruction {
	uint64_t address;
	uint64_t target; /* of a direct call or jump; else 0 */
	uint64_t reference; /* a fixed address that it reads or computes; else 0 */
	uint8_t size;
	enum flow flow;
	enum entry_effect effect;
	bool probeable; /* the kernel accepts a uprobe here, and runs the instruction correctly */
	bool emulated; /* under a uprobe, which saves the second trap of a single step */
	bool sets_argument; /* if it is not probeable: it may write a register that holds one */
	bool odd; /* no compiler emits it in a program, so this is probably data */
	bool indexes_table; /* a step that is typical of a switch's jump, or that jump */
};

/* A place in a file's code. */
struct code_bytes {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	size_t before; /* so many bytes before the place can be read too */
};

/* The most of those that a decoder wants. */
#define CODE_HISTORY 256

struct instruction_set {
	const char *name;
	uint16_t machine; /* EM_* */
	const char *vdso_prefix; /* of the names of the vDSO's functions */
	uint8_t alignment;

	/* Before the first decode. NULL if there is nothing to do. */
	int (*prepare)(void);

	/* False if the code does not start with an instruction. */
	bool (*decode)(const struct code_bytes *code, struct instruction *instruction);

	/*
	 * Quick enough for every byte of a file: if a direct call or jump began here, sets the
	 * flow, target and size that it would have.
	 */
	bool (*read_branch)(const struct code_bytes *code, struct instruction *instruction);

	/* For each value of a byte, whether a call or a far jump can start with it. NULL for all.
	 */
	const bool *far_branch_starts;
};

extern const struct instruction_set x86_instructions, arm64_instructions;

#ifdef __aarch64__
#define NATIVE_INSTRUCTIONS (&arm64_instructions)
#else
#define NATIVE_INSTRUCTIONS (&x86_instructions)
#endif

static inline int instructions_prepare(const struct instruction_set *set)
{
	return set->prepare ? set->prepare() : 0;
}
