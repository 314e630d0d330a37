/*
 * The DWARF expressions of CFI, which PLT entries, signal frames and functions that realign their
 * stack have. Compilers and C libraries put no branch in them, so none is followed.
 */
#include "util/symbols/elf_cfi.h"

#include <dwarf.h>

#define OPERANDS_MAX 16

struct operands {
	size_t count;
	uint64_t values[OPERANDS_MAX];
};

static bool push(struct operands *stack, uint64_t value)
{
	if (stack->count == OPERANDS_MAX)
		return false;
	stack->values[stack->count++] = value;
	return true;
}

static bool pop(struct operands *stack, uint64_t *value)
{
	if (!stack->count)
		return false;
	*value = stack->values[--stack->count];
	return true;
}

static bool push_copy(struct operands *stack, uint64_t depth)
{
	return depth < stack->count && push(stack, stack->values[stack->count - 1 - depth]);
}

static bool push_register(struct operands *stack, const struct cfi_state *state, uint64_t number,
			  uint64_t offset)
{
	uint64_t value;

	return cfi_get(state, number, &value) && push(stack, value + offset);
}

static bool run_binary(struct operands *stack, uint8_t atom)
{
	uint64_t a, b;

	if (!pop(stack, &b) || !pop(stack, &a))
		return false;
	switch (atom) {
	case DW_OP_swap:
		return push(stack, b) && push(stack, a);
	case DW_OP_plus:
		return push(stack, a + b);
	case DW_OP_minus:
		return push(stack, a - b);
	case DW_OP_mul:
		return push(stack, a * b);
	case DW_OP_and:
		return push(stack, a & b);
	case DW_OP_or:
		return push(stack, a | b);
	case DW_OP_xor:
		return push(stack, a ^ b);
	case DW_OP_shl:
		return push(stack, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(stack, b < 64 ? a >> b : 0);
	case DW_OP_eq:
		return push(stack, a == b);
	case DW_OP_ne:
		return push(stack, a != b);
	case DW_OP_ge:
		return push(stack, (int64_t)a >= (int64_t)b);
	case DW_OP_gt:
		return push(stack, (int64_t)a > (int64_t)b);
	case DW_OP_le:
		return push(stack, (int64_t)a <= (int64_t)b);
	case DW_OP_lt:
		return push(stack, (int64_t)a < (int64_t)b);
	default:
		return false;
	}
}

static bool run(struct operands *stack, const struct cfi_state *state, const Dwarf_Op *op)
{
	uint64_t value;

	switch (op->atom) {
	case DW_OP_nop:
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(stack, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(stack, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(stack, state, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(stack, state, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return push_register(stack, state, CFI_CFA, 0);
	case DW_OP_dup:
		return push_copy(stack, 0);
	case DW_OP_over:
		return push_copy(stack, 1);
	case DW_OP_pick:
		return push_copy(stack, op->number);
	case DW_OP_drop:
		return pop(stack, &value);
	case DW_OP_deref:
		return pop(stack, &value) && cfi_read(state, value, &value) && push(stack, value);
	case DW_OP_plus_uconst:
		return pop(stack, &value) && push(stack, value + op->number);
	case DW_OP_neg:
		return pop(stack, &value) && push(stack, -value);
	case DW_OP_not:
		return pop(stack, &value) && push(stack, ~value);
	default:
		return run_binary(stack, op->atom);
	}
}

bool cfi_evaluate(const struct cfi_state *state, const Dwarf_Op *ops, size_t count,
		  uint64_t *result)
{
	struct operands stack = {};

	for (size_t i = 0; i < count; i++) {
		if (!run(&stack, state, &ops[i]))
			return false;
	}
	return pop(&stack, result);
}
