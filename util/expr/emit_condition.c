/* Conditions. One that cannot read an operand does not hold, whatever its operator. */
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "util/expr/emit.h"
#include "util/expr/errors.h"
#include "util/expr/registers.h"

/* For each comparison, the tests under which it fails. */
static const struct {
	uint8_t without_sign;
	uint8_t with_sign;
} failing[] = {
	[NODE_EQUAL] = { BPF_JNE, BPF_JNE },	[NODE_UNEQUAL] = { BPF_JEQ, BPF_JEQ },
	[NODE_LESS] = { BPF_JGE, BPF_JSGE },	[NODE_LESS_EQUAL] = { BPF_JGT, BPF_JSGT },
	[NODE_GREATER] = { BPF_JLE, BPF_JSLE }, [NODE_GREATER_EQUAL] = { BPF_JLT, BPF_JSLT },
};

static bool can_pass_signed_range(const struct op *op)
{
	return !op->type.is_signed && op->type.size == sizeof(uint64_t);
}

/* Numbers are ordered by their values, whatever their types. */
static void emit_comparison(struct emitter *emitter, const struct op *op, struct label otherwise)
{
	bool is_order = op->comparison >= NODE_LESS, wants_less = op->comparison <= NODE_LESS_EQUAL;
	bool is_wide = can_pass_signed_range(op->left) || can_pass_signed_range(op->right);
	struct code *code = emitter->code;
	struct label holds = code_label(code);

	emit_operands(emitter, op, otherwise);
	if (is_order &&
	    (op->left->type.kind == TYPE_POINTER || op->right->type.kind == TYPE_POINTER)) {
		/* This puts the pointers that are errors below NULL, and all others above it. */
		code_alu_constant(code, BPF_ADD, BPF_REG_1, ERROR_NUMBER_MAX);
		code_alu_constant(code, BPF_ADD, BPF_REG_0, ERROR_NUMBER_MAX);
	} else if (is_order && is_wide && op->left->type.is_signed) {
		code_jump_if_constant(code, BPF_JSLT, BPF_REG_1, 0, wants_less ? holds : otherwise);
	} else if (is_order && is_wide && op->right->type.is_signed) {
		code_jump_if_constant(code, BPF_JSLT, BPF_REG_0, 0, wants_less ? otherwise : holds);
	}
	code_jump_if(code,
		     is_wide ? failing[op->comparison].without_sign
			     : failing[op->comparison].with_sign,
		     BPF_REG_1, BPF_REG_0, otherwise);
	code_place(code, holds);
}

/* The ranges ascend. Each of these two jumps if its operands differ, and else goes on. */
static void emit_ranges(struct emitter *emitter, const struct op *op, struct label unreadable,
			struct label differs)
{
	struct label inside = code_label(emitter->code);

	emit_number(emitter, op->left, unreadable);
	vec_for_each(range, &op->ranges) {
		code_jump_if_constant(emitter->code, BPF_JLT, BPF_REG_0, range->low, differs);
		code_jump_if_constant(emitter->code, BPF_JLE, BPF_REG_0, range->high, inside);
	}
	code_jump(emitter->code, differs);
	code_place(emitter->code, inside);
}

static void emit_same_as_literal(struct code *code, int slot, const char *text,
				 struct label differs)
{
	size_t length = strlen(text);

	code_load(code, sizeof(uint16_t), BPF_REG_0, REG_BLOCK,
		  slot + (int)offsetof(union slot_header, state));
	code_jump_if_constant(code, BPF_JSET, BPF_REG_0, SLOT_CUT_START | SLOT_CUT_END, differs);
	for (size_t at = 0; at <= length; at += WORD_SIZE) {
		uint64_t word = 0;

		memcpy(&word, text + at, MIN(length - at, WORD_SIZE));
		code_load(code, WORD_SIZE, BPF_REG_0, REG_BLOCK,
			  slot + (int)(offsetof(struct text_slot, text) + at));
		code_jump_if_constant(code, BPF_JNE, BPF_REG_0, word, differs);
	}
}

static int emit_hash_on_stack(struct emitter *emitter, const struct op *text)
{
	int hash = emit_take_stack(emitter, WORD_SIZE);

	code_store_constant(emitter->code, WORD_SIZE, BPF_REG_10, hash, 0);
	code_address(emitter->code, BPF_REG_1, BPF_REG_10, hash);
	emit_hash(emitter, text, text->slot);
	return hash;
}

static void emit_same_text(struct emitter *emitter, const struct op *op, struct label unreadable,
			   struct label differs)
{
	int left, right;

	emit_text(emitter, op->left, unreadable);
	if (op->right->kind == OP_LITERAL) {
		emit_same_as_literal(emitter->code, op->left->slot, op->right->text, differs);
		return;
	}
	emit_text(emitter, op->right, unreadable);
	left = emit_hash_on_stack(emitter, op->left);
	right = emit_hash_on_stack(emitter, op->right);
	code_load(emitter->code, WORD_SIZE, BPF_REG_1, BPF_REG_10, left);
	code_load(emitter->code, WORD_SIZE, BPF_REG_0, BPF_REG_10, right);
	code_jump_if(emitter->code, BPF_JNE, BPF_REG_1, BPF_REG_0, differs);
	emitter->stack_used -= 2 * WORD_SIZE;
}

static void emit_equality(struct emitter *emitter, const struct op *op, struct label otherwise)
{
	bool is_negated = op->comparison == NODE_UNEQUAL;
	struct label differs = is_negated ? code_label(emitter->code) : otherwise;

	if (op->kind == OP_IN_RANGES)
		emit_ranges(emitter, op, otherwise, differs);
	else
		emit_same_text(emitter, op, otherwise, differs);
	if (is_negated) {
		code_jump(emitter->code, otherwise);
		code_place(emitter->code, differs);
	}
}

static void emit_match(struct emitter *emitter, const struct op *op, struct label otherwise)
{
	emit_text(emitter, op->left, otherwise);
	code_address(emitter->code, BPF_REG_1, REG_BLOCK, op->left->slot);
	code_set(emitter->code, BPF_REG_2, op->number);
	code_call_library(emitter->code, LIBRARY_MATCH);
	code_jump_if_constant(emitter->code, BPF_JEQ, BPF_REG_0, 0, otherwise);
}

void emit_condition(struct emitter *emitter, const struct op *op, struct label otherwise)
{
	struct code *code = emitter->code;
	struct label left_fails = code_label(code), holds = code_label(code);

	if (emit_if_kept(emitter, op, otherwise)) {
		code_jump_if_constant(code, BPF_JEQ, BPF_REG_0, 0, otherwise);
		return;
	}
	switch (op->kind) {
	case OP_NOT:
		emit_condition(emitter, op->left, holds);
		code_jump(code, otherwise);
		break;
	case OP_AND:
		emit_condition(emitter, op->left, otherwise);
		emit_condition(emitter, op->right, otherwise);
		break;
	case OP_OR:
		emit_condition(emitter, op->left, left_fails);
		code_jump(code, holds);
		code_place(code, left_fails);
		emit_condition(emitter, op->right, otherwise);
		break;
	case OP_COMPARE:
		emit_comparison(emitter, op, otherwise);
		break;
	case OP_MATCH:
		emit_match(emitter, op, otherwise);
		break;
	default:
		emit_equality(emitter, op, otherwise);
	}
	code_place(code, holds);
}
