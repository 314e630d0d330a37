#include "util/expr/code.h"

#include "util/base/error.h"

static void emit(struct code *code, struct bpf_insn insn)
{
	if (!code->err && !code->is_unreachable)
		code->err = vec_push(&code->insns, insn);
}

struct label code_label(struct code *code)
{
	return (struct label){ code->labels++ };
}

void code_place(struct code *code, struct label label)
{
	size_t kept = 0;

	if (!code->err && code->insns.count > INT16_MAX)
		code->err = fail(
			E2BIG,
			"the expressions make more code than BPF can jump over; shorten them, or time fewer functions");
	if (code->err)
		return;
	vec_for_each(jump, &code->jumps) {
		if (jump->to.index != label.index) {
			code->jumps.items[kept++] = *jump;
			continue;
		}
		code->insns.items[jump->from].off = (int16_t)(code->insns.count - jump->from - 1);
		code->is_unreachable = false;
	}
	code->jumps.count = kept;
}

void code_alu(struct code *code, uint8_t operation, uint8_t into, uint8_t from)
{
	emit(code, (struct bpf_insn){ BPF_ALU64 | operation | BPF_X, into, from });
}

void code_alu_constant(struct code *code, uint8_t operation, uint8_t into, int32_t constant)
{
	emit(code, (struct bpf_insn){ BPF_ALU64 | operation | BPF_K, into, .imm = constant });
}

static bool fits_instruction(uint64_t constant)
{
	return (int64_t)constant == (int32_t)constant;
}

void code_set(struct code *code, uint8_t into, uint64_t constant)
{
	if (fits_instruction(constant)) {
		code_alu_constant(code, BPF_MOV, into, (int32_t)constant);
		return;
	}
	emit(code, (struct bpf_insn){ LOAD_WIDE_CONSTANT, into, .imm = (int32_t)constant });
	emit(code, (struct bpf_insn){ .imm = (int32_t)(constant >> 32) });
}

void code_address(struct code *code, uint8_t into, uint8_t base, int32_t offset)
{
	if (into != base)
		code_alu(code, BPF_MOV, into, base);
	if (offset)
		code_alu_constant(code, BPF_ADD, into, offset);
}

/* A conversion to the byte order that it has already. No machine instruction comes of it. */
void code_forget_type(struct code *code, uint8_t reg)
{
	emit(code, (struct bpf_insn){ BPF_ALU | BPF_END | BPF_TO_LE, reg, .imm = 64 });
}

static uint8_t width_of(uint32_t size)
{
	static const uint8_t widths[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };

	return widths[size];
}

void code_load(struct code *code, uint32_t size, uint8_t into, uint8_t base, int offset)
{
	emit(code,
	     (struct bpf_insn){ BPF_LDX | BPF_MEM | width_of(size), into, base, (int16_t)offset });
}

void code_store(struct code *code, uint32_t size, uint8_t base, int offset, uint8_t from)
{
	emit(code,
	     (struct bpf_insn){ BPF_STX | BPF_MEM | width_of(size), base, from, (int16_t)offset });
}

void code_store_constant(struct code *code, uint32_t size, uint8_t base, int offset,
			 int32_t constant)
{
	emit(code, (struct bpf_insn){ BPF_ST | BPF_MEM | width_of(size), base, 0, (int16_t)offset,
				      constant });
}

static void emit_jump(struct code *code, struct bpf_insn insn, struct label to)
{
	if (!code->err && !code->is_unreachable)
		code->err = vec_push(&code->jumps, ((struct jump){ code->insns.count, to }));
	emit(code, insn);
}

void code_jump_if(struct code *code, uint8_t test, uint8_t left, uint8_t right, struct label to)
{
	emit_jump(code, (struct bpf_insn){ BPF_JMP | test | BPF_X, left, right }, to);
}

void code_jump_if_constant(struct code *code, uint8_t test, uint8_t left, uint64_t constant,
			   struct label to)
{
	if (fits_instruction(constant)) {
		emit_jump(
			code,
			(struct bpf_insn){ BPF_JMP | test | BPF_K, left, .imm = (int32_t)constant },
			to);
		return;
	}
	code_set(code, BPF_REG_5, constant);
	code_jump_if(code, test, left, BPF_REG_5, to);
}

void code_jump(struct code *code, struct label to)
{
	emit_jump(code, (struct bpf_insn){ BPF_JMP | BPF_JA }, to);
	code->is_unreachable = true;
}

void code_call_helper(struct code *code, enum bpf_func_id helper)
{
	emit(code, (struct bpf_insn){ BPF_JMP | BPF_CALL, .imm = helper });
}

void code_call_library(struct code *code, enum library_function function)
{
	emit(code, (struct bpf_insn){ BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, .imm = function });
}

void code_return(struct code *code, int32_t value)
{
	code_alu_constant(code, BPF_MOV, BPF_REG_0, value);
	emit(code, (struct bpf_insn){ BPF_JMP | BPF_EXIT });
	code->is_unreachable = true;
}

void code_append(struct code *code, const struct code *more)
{
	vec_for_each(insn, &more->insns)
		emit(code, *insn);
	code->is_unreachable |= more->is_unreachable;
}

void code_clear(struct code *code)
{
	vec_free(&code->insns);
	vec_free(&code->jumps);
	*code = (struct code){};
}
