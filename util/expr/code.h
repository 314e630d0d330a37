/* Assembles BPF instructions. All jumps go forward, to labels. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

/*
 * The BPF functions that generated code calls, in bpf_skel/library/. A call has one of these
 * as its target until it is linked.
 */
enum library_function {
	LIBRARY_TASK,
	LIBRARY_STRING,
	LIBRARY_PATH,
	LIBRARY_CGROUP,
	LIBRARY_MATCH,
	LIBRARY_HASH_NUMBER,
	LIBRARY_HASH_TEXT,
	LIBRARY_CALLER,
	LIBRARY_FUNCTIONS
};

/* The instruction that takes two places, for a number of 64 bits. */
#define LOAD_WIDE_CONSTANT (BPF_LD | BPF_DW)

struct label {
	size_t index;
};

struct jump {
	size_t from;
	struct label to;
};

/* Zeroed is empty. After a failure it takes no more instructions, and err tells. */
struct code {
	VEC(struct bpf_insn) insns;
	VEC(struct jump) jumps; /* whose labels are not placed yet */
	size_t labels;
	bool is_unreachable; /* the verifier refuses instructions that nothing leads to */
	int err;
};

struct label code_label(struct code *code);
void code_place(struct code *code, struct label label);

/* operation is such as BPF_MOV or BPF_AND, on all 64 bits. */
void code_alu(struct code *code, uint8_t operation, uint8_t into, uint8_t from);
void code_alu_constant(struct code *code, uint8_t operation, uint8_t into, int32_t constant);
void code_set(struct code *code, uint8_t into, uint64_t constant);

/* into = base + offset */
void code_address(struct code *code, uint8_t into, uint8_t base, int32_t offset);

/* Makes the verifier take a register for a plain number, even if it holds a pointer. */
void code_forget_type(struct code *code, uint8_t reg);

/* Of 1, 2, 4 or 8 bytes. */
void code_load(struct code *code, uint32_t size, uint8_t into, uint8_t base, int offset);
void code_store(struct code *code, uint32_t size, uint8_t base, int offset, uint8_t from);
void code_store_constant(struct code *code, uint32_t size, uint8_t base, int offset,
			 int32_t constant);

/* test is such as BPF_JEQ. A constant of over 32 bits goes through BPF_REG_5. */
void code_jump_if(struct code *code, uint8_t test, uint8_t left, uint8_t right, struct label to);
void code_jump_if_constant(struct code *code, uint8_t test, uint8_t left, uint64_t constant,
			   struct label to);
void code_jump(struct code *code, struct label to);

void code_call_helper(struct code *code, enum bpf_func_id helper);
void code_call_library(struct code *code, enum library_function function);
void code_return(struct code *code, int32_t value);

/* Appends finished code. */
void code_append(struct code *code, const struct code *more);

void code_clear(struct code *code);
