/* Call frame information (CFI): for each instruction of a file, how to find its caller's state. */
#pragma once

#include <elfutils/libdw.h>

#include "util/symbols/unwind.h"

/* The base of a value: a register's number, or this, the stack pointer before the call. */
#define CFI_CFA UNWIND_REGISTERS

struct cfi_value {
	uint8_t target; /* the register that it restores */
	uint8_t base;
	bool in_memory; /* what is computed is the value's address */
	uint32_t op_count; /* if 0, it is base + offset */
	union {
		int64_t offset;
		const Dwarf_Op *ops;
	};
};

struct cfi_rule {
	bool is_outermost; /* there is no caller */
	bool is_signal; /* the "caller" was interrupted, and made no call */
	uint8_t count;
	struct cfi_value cfa, return_address;
	struct cfi_value saved[]; /* other registers keep their values */
};

/* The rule at a file offset, or NULL if there is none. Valid until the file's next lookup. */
const struct cfi_rule *elf_cfi_rule_at(struct elf_file *file, uint64_t offset);

/* The registers of one frame, over the thread's copy of its stack. */
struct cfi_state {
	const struct unwind_thread *thread;
	uint64_t stack_start;
	uint64_t known; /* a bit for each value */
	uint64_t values[CFI_CFA + 1];
};

static inline bool cfi_get(const struct cfi_state *state, uint64_t number, uint64_t *value)
{
	if (number > CFI_CFA || !(state->known >> number & 1))
		return false;
	*value = state->values[number];
	return true;
}

/* False if the word is not in the copy. */
static inline bool cfi_read(const struct cfi_state *state, uint64_t address, uint64_t *value)
{
	uint64_t within = address - state->stack_start;
	size_t size = state->thread->stack_size;

	if (within >= size || size - within < sizeof(*value))
		return false;
	__builtin_memcpy(value, (const char *)state->thread->stack + within, sizeof(*value));
	return true;
}

/* Runs a DWARF expression. False if it is damaged, or needs what the state lacks. */
bool cfi_evaluate(const struct cfi_state *state, const Dwarf_Op *ops, size_t count,
		  uint64_t *result);
