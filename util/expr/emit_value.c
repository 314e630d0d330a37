/* Numbers and texts. */
#include <stddef.h>

#include "util/base/error.h"
#include "util/expr/emit.h"
#include "util/expr/errors.h"
#include "util/expr/registers.h"

/* The word of the stack into which helpers read. */
#define BUFFER (-8)

/* The kernel gives 512 bytes to a program and all that it calls. */
#define STACK_MAX 96

#define STATE_OF(slot) ((slot) + (int)offsetof(union slot_header, state))
#define NUMBER_OF(slot) ((slot) + (int)offsetof(struct number_slot, number))

int emit_take_stack(struct emitter *emitter, int bytes)
{
	emitter->stack_used += bytes;
	if (emitter->stack_used > STACK_MAX && !emitter->code->err)
		emitter->code->err = fail(
			E2BIG,
			"an expression has too many values waiting for a right side in brackets; put those sides first");
	return BUFFER - emitter->stack_used;
}

bool emit_if_kept(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	if (emitter->stage != STAGE_END || op->at_end || op_is_constant(op))
		return false;
	code_load(emitter->code, sizeof(uint16_t), BPF_REG_0, REG_BLOCK, STATE_OF(op->slot));
	code_jump_if_constant(emitter->code, BPF_JEQ, BPF_REG_0, 0, unreadable);
	if (!op_is_text(op))
		code_load(emitter->code, WORD_SIZE, BPF_REG_0, REG_BLOCK, NUMBER_OF(op->slot));
	return true;
}

void emit_operands(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	int waiting;

	emit_number(emitter, op->left, unreadable);
	if (op->right->kind == OP_CONSTANT) {
		code_alu(emitter->code, BPF_MOV, BPF_REG_1, BPF_REG_0);
		code_set(emitter->code, BPF_REG_0, op->right->number);
		return;
	}
	waiting = emit_take_stack(emitter, WORD_SIZE);
	code_store(emitter->code, WORD_SIZE, BPF_REG_10, waiting, BPF_REG_0);
	emit_number(emitter, op->right, unreadable);
	code_load(emitter->code, WORD_SIZE, BPF_REG_1, BPF_REG_10, waiting);
	emitter->stack_used -= WORD_SIZE;
}

/* Keeps so many bits of BPF_REG_0, from the one at shift up, and extends them. */
static void emit_extract(struct code *code, uint32_t shift, uint32_t bits, bool is_signed)
{
	if (shift + bits < 64)
		code_alu_constant(code, BPF_LSH, BPF_REG_0, (int32_t)(64 - shift - bits));
	if (bits < 64)
		code_alu_constant(code, is_signed ? BPF_ARSH : BPF_RSH, BPF_REG_0,
				  (int32_t)(64 - bits));
}

/* After a helper that was to fill the buffer. */
static void emit_take_buffer(struct code *code, struct label unreadable)
{
	code_jump_if_constant(code, BPF_JNE, BPF_REG_0, 0, unreadable);
	code_load(code, WORD_SIZE, BPF_REG_0, BPF_REG_10, BUFFER);
}

static void emit_offer_buffer(struct code *code, uint8_t reg)
{
	code_store_constant(code, WORD_SIZE, BPF_REG_10, BUFFER, 0);
	code_address(code, reg, BPF_REG_10, BUFFER);
}

/* Replaces the address in BPF_REG_0 by the bytes at an offset from it. */
static void emit_read(struct code *code, int32_t offset, uint32_t size, enum address_space space,
		      struct label unreadable)
{
	struct label user = code_label(code), done = code_label(code);

	code_address(code, BPF_REG_3, BPF_REG_0, offset);
	code_set(code, BPF_REG_2, size);
	emit_offer_buffer(code, BPF_REG_1);
	/* The kernel's addresses have their top bit set. */
	if (space == SPACE_ANY) {
		code_jump_if_constant(code, BPF_JSGE, BPF_REG_3, 0, user);
		code_call_helper(code, BPF_FUNC_probe_read_kernel);
		code_jump(code, done);
	}
	code_place(code, user);
	code_call_helper(code, BPF_FUNC_probe_read_user);
	code_place(code, done);
	emit_take_buffer(code, unreadable);
}

static void emit_memory(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	uint32_t shift = op->bit_offset % 8;

	emit_number(emitter, op->left, unreadable);
	emit_read(emitter->code, (int32_t)(op->bit_offset / 8), (shift + op_width(op) + 7) / 8,
		  op->left->space, unreadable);
	emit_extract(emitter->code, shift, op_width(op), op->type.is_signed);
}

/* The whole word at a place that is in the source, or that a register there points to. */
static void emit_word(struct code *code, struct value_location location, struct label unreadable)
{
	code_load(code, WORD_SIZE, BPF_REG_0, REG_SOURCE, (int)location.offset);
	if (location.kind == LOCATION_INDIRECT)
		emit_read(code, (int32_t)location.displacement, WORD_SIZE, SPACE_ANY, unreadable);
}

static void emit_argument(struct emitter *emitter, uint32_t slot, struct label unreadable)
{
	struct code *code = emitter->code;

	if (!emitter->in_trampoline) {
		emit_word(code, location_of_argument(slot), unreadable);
		return;
	}
	code_alu(code, BPF_MOV, BPF_REG_1, REG_SOURCE);
	code_set(code, BPF_REG_2, slot);
	emit_offer_buffer(code, BPF_REG_3);
	code_call_helper(code, BPF_FUNC_get_func_arg);
	emit_take_buffer(code, unreadable);
}

static void emit_result(struct emitter *emitter, struct label unreadable)
{
	struct code *code = emitter->code;

	if (!emitter->in_trampoline) {
		emit_word(code, location_of_result(), unreadable);
		return;
	}
	code_alu(code, BPF_MOV, BPF_REG_1, REG_SOURCE);
	emit_offer_buffer(code, BPF_REG_2);
	code_call_helper(code, BPF_FUNC_get_func_ret);
	emit_take_buffer(code, unreadable);
}

/* At a kernel function's return. At its entry, a return probe may have replaced the address. */
static void emit_caller(struct emitter *emitter, struct label unreadable)
{
	struct code *code = emitter->code;

	if (emitter->in_trampoline) {
		code_alu(code, BPF_MOV, BPF_REG_1, REG_SOURCE);
		code_call_helper(code, BPF_FUNC_get_func_ip);
		code_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_0);
		code_alu(code, BPF_MOV, BPF_REG_1, REG_SOURCE);
		code_forget_type(code, BPF_REG_1);
		code_call_library(code, LIBRARY_CALLER);
	} else {
		emit_word(code, location_of_instruction(), unreadable);
	}
	code_jump_if_constant(code, BPF_JEQ, BPF_REG_0, 0, unreadable);
}

/* Loads the smallest aligned unit of the source that holds the bits, and returns their shift. */
static uint32_t emit_from_source(struct code *code, uint64_t first_bit, uint32_t bits)
{
	uint32_t unit = 8;

	while (unit < 64 && first_bit % unit + bits > unit)
		unit *= 2;
	code_load(code, unit / 8, BPF_REG_0, REG_SOURCE, (int)(first_bit / unit * unit / 8));
	if (unit == 64)
		code_forget_type(code, BPF_REG_0);
	return first_bit % unit;
}

static void emit_check_failed(struct code *code, const struct value_location *location,
			      struct label unreadable)
{
	if (!location->failed_mask)
		return;
	code_load(code, sizeof(uint32_t), BPF_REG_0, REG_SOURCE, (int)location->failed_offset);
	code_jump_if_constant(code, BPF_JSET, BPF_REG_0, location->failed_mask, unreadable);
}

static void emit_location(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	uint64_t first_bit = op->location.offset * UINT64_C(8) + op->bit_offset;
	uint32_t shift = first_bit % 64;

	emit_check_failed(emitter->code, &op->location, unreadable);
	if (op->location.kind == LOCATION_ARGUMENT)
		emit_argument(emitter, first_bit / 64, unreadable);
	else if (op->location.kind == LOCATION_RESULT)
		emit_result(emitter, unreadable);
	else if (op->location.kind == LOCATION_CALLER)
		emit_caller(emitter, unreadable);
	else
		shift = emit_from_source(emitter->code, first_bit, op_width(op));
	emit_extract(emitter->code, shift, op_width(op), op->type.is_signed);
}

static void emit_address(struct emitter *emitter, const struct op *of, struct label unreadable)
{
	uint64_t offset = of->bit_offset / 8;

	if (of->kind == OP_MEMORY) {
		emit_number(emitter, of->left, unreadable);
	} else {
		emit_check_failed(emitter->code, &of->location, unreadable);
		code_alu(emitter->code, BPF_MOV, BPF_REG_0, REG_SOURCE);
		code_forget_type(emitter->code, BPF_REG_0);
		offset += of->location.offset;
	}
	code_address(emitter->code, BPF_REG_0, BPF_REG_0, (int32_t)offset);
}

static void emit_task(struct code *code, enum group_key key)
{
	code_alu(code, BPF_MOV, BPF_REG_1, REG_TASK);
	code_set(code, BPF_REG_2, key);
	code_call_library(code, LIBRARY_TASK);
	code_forget_type(code, BPF_REG_0);
}

/* Without branches, which the verifier would have to follow one by one. */
static void emit_log2(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	struct code *code = emitter->code;
	struct label done = code_label(code);

	emit_number(emitter, op->left, unreadable);
	code_alu(code, BPF_MOV, BPF_REG_1, BPF_REG_0);
	code_set(code, BPF_REG_0, -1);
	code_jump_if_constant(code, op->left->type.is_signed ? BPF_JSLE : BPF_JEQ, BPF_REG_1, 0,
			      done);
	code_set(code, BPF_REG_0, 0);
	for (int32_t step = 32; step; step /= 2) {
		/* BPF_REG_2 becomes step if any bit is left after so many, and else 0. */
		code_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_1);
		code_alu_constant(code, BPF_RSH, BPF_REG_2, step);
		code_alu_constant(code, BPF_NEG, BPF_REG_2, 0);
		code_alu_constant(code, BPF_RSH, BPF_REG_2, 63);
		code_alu_constant(code, BPF_MUL, BPF_REG_2, step);
		code_alu(code, BPF_RSH, BPF_REG_1, BPF_REG_2);
		code_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_2);
	}
	code_place(code, done);
}

static void emit_int_error(struct code *code)
{
	struct label done = code_label(code);

	code_jump_if_constant(code, BPF_JGT, BPF_REG_0, UINT32_MAX, done);
	code_jump_if_constant(code, BPF_JLT, BPF_REG_0, (uint32_t)-ERROR_NUMBER_MAX, done);
	emit_extract(code, 0, 32, true);
	code_place(code, done);
}

static void emit_truth(struct emitter *emitter, const struct op *op)
{
	struct label otherwise = code_label(emitter->code), done = code_label(emitter->code);

	emit_condition(emitter, op, otherwise);
	code_set(emitter->code, BPF_REG_0, 1);
	code_jump(emitter->code, done);
	code_place(emitter->code, otherwise);
	code_set(emitter->code, BPF_REG_0, 0);
	code_place(emitter->code, done);
}

void emit_number(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	struct code *code = emitter->code;

	if (emit_if_kept(emitter, op, unreadable))
		return;
	switch (op->kind) {
	case OP_CONSTANT:
		code_set(code, BPF_REG_0, op->number);
		break;
	case OP_LOCATION:
		emit_location(emitter, op, unreadable);
		break;
	case OP_MEMORY:
		emit_memory(emitter, op, unreadable);
		break;
	case OP_ADDRESS:
		emit_address(emitter, op->left, unreadable);
		break;
	case OP_OFFSET:
		emit_operands(emitter, op, unreadable);
		code_alu_constant(code, BPF_MUL, BPF_REG_0, (int32_t)op->number);
		code_alu(code, BPF_ADD, BPF_REG_0, BPF_REG_1);
		break;
	case OP_TASK:
		emit_task(code, op->number);
		break;
	case OP_CURRENT:
		code_alu(code, BPF_MOV, BPF_REG_0, REG_TASK);
		code_forget_type(code, BPF_REG_0);
		break;
	case OP_CAST:
		emit_number(emitter, op->left, unreadable);
		emit_extract(code, 0, op_width(op), op->type.is_signed);
		break;
	case OP_INT_ERROR:
		emit_number(emitter, op->left, unreadable);
		emit_int_error(code);
		break;
	case OP_NEGATE:
		emit_number(emitter, op->left, unreadable);
		code_alu_constant(code, BPF_NEG, BPF_REG_0, 0);
		break;
	case OP_MASK:
		emit_operands(emitter, op, unreadable);
		code_alu(code, BPF_AND, BPF_REG_0, BPF_REG_1);
		break;
	case OP_LOG2:
		emit_log2(emitter, op, unreadable);
		break;
	default:
		emit_truth(emitter, op);
	}
}

/* Sets the arguments that follow the slot, and returns the function that takes them. */
static enum library_function emit_text_arguments(struct emitter *emitter, const struct op *op,
						 struct label unreadable)
{
	struct code *code = emitter->code;

	if (op->kind == OP_STRING) {
		emit_operands(emitter, op, unreadable);
		code_alu(code, BPF_MOV, BPF_REG_2, BPF_REG_1);
		code_alu(code, BPF_MOV, BPF_REG_3, BPF_REG_0);
		code_set(code, BPF_REG_4, op->left->space == SPACE_USER);
		return LIBRARY_STRING;
	}
	if (op->left) {
		emit_number(emitter, op->left, unreadable);
		code_alu(code, BPF_MOV, BPF_REG_3, BPF_REG_0);
		code_set(code, BPF_REG_4, op->kind == OP_DENTRY_PATH);
	}
	code_address(code, BPF_REG_2, REG_BLOCK, (int32_t)emitter->binding->path_room);
	return op->kind == OP_CGROUP_PATH ? LIBRARY_CGROUP : LIBRARY_PATH;
}

void emit_text(struct emitter *emitter, const struct op *op, struct label unreadable)
{
	struct code *code = emitter->code;
	enum library_function function;

	if (emit_if_kept(emitter, op, unreadable))
		return;
	code_store_constant(code, sizeof(union slot_header), REG_BLOCK, op->slot, 0);
	function = emit_text_arguments(emitter, op, unreadable);
	code_address(code, BPF_REG_1, REG_BLOCK, op->slot);
	code_call_library(code, function);
	code_load(code, sizeof(uint16_t), BPF_REG_0, REG_BLOCK, STATE_OF(op->slot));
	code_jump_if_constant(code, BPF_JEQ, BPF_REG_0, 0, unreadable);
}

void emit_to_slot(struct emitter *emitter, const struct op *op, int offset)
{
	struct code *code = emitter->code;
	struct label done = code_label(code);

	if (op_is_text(op)) {
		emit_text(emitter, op, done);
		code_place(code, done);
		return;
	}
	code_store_constant(code, sizeof(union slot_header), REG_BLOCK, offset, 0);
	code_store_constant(code, WORD_SIZE, REG_BLOCK, NUMBER_OF(offset), 0);
	emit_number(emitter, op, done);
	code_store(code, WORD_SIZE, REG_BLOCK, NUMBER_OF(offset), BPF_REG_0);
	code_store_constant(code, sizeof(uint16_t), REG_BLOCK, STATE_OF(offset), SLOT_READ);
	if (op_is_user_symbol(op)) {
		emit_task(code, GROUP_PID);
		code_store(code, sizeof(uint32_t), REG_BLOCK,
			   offset + (int)offsetof(union slot_header, pid), BPF_REG_0);
	}
	code_place(code, done);
}

void emit_hash(struct emitter *emitter, const struct op *op, int offset)
{
	code_address(emitter->code, BPF_REG_2, REG_BLOCK, offset);
	code_call_library(emitter->code, op_is_text(op) ? LIBRARY_HASH_TEXT : LIBRARY_HASH_NUMBER);
}
