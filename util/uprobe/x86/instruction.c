/* x86-64, with the help of Capstone. */
#include "util/uprobe/instruction.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/macros.h"
#include "util/uprobe/x86/capstone.h"

#define LENGTH_MAX 15
#define ESCAPE 0x0f
#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62

/* Both last as long as the process, like the library. */
static csh handle;
static cs_insn *decoded;

/* An instruction's bytes, padded with zeros so that reading ahead needs no checks. */
struct encoding {
	uint8_t bytes[3 * LENGTH_MAX];
	size_t opcode; /* where it is, after the prefixes */
	bool refused_prefix; /* lock, or a segment other than fs and gs */
	bool size_prefix;
	bool rex;
};

static int prepare(void)
{
	int err = decoded ? 0 : capstone_load();

	if (err || decoded)
		return err;
	err = capstone.cs_open(CS_ARCH_X86, CS_MODE_64, &handle);
	if (!err)
		err = capstone.cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (err)
		return fail(EOPNOTSUPP, "cannot start Capstone: %s", capstone.cs_strerror(err));
	decoded = capstone.cs_malloc(handle);
	return decoded ? 0 : fail_nomem();
}

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

static void read_prefixes(struct encoding *code)
{
	for (; code->opcode < LENGTH_MAX; code->opcode++) {
		uint8_t byte = code->bytes[code->opcode];

		if (is_one_of(byte, "\xf0\x26\x2e\x36\x3e"))
			code->refused_prefix = true;
		else if (byte == 0x66)
			code->size_prefix = true;
		else if ((byte & 0xf0) == 0x40)
			code->rex = true;
		else if (!is_one_of(byte, "\x64\x65\x67\xf2\xf3"))
			return;
	}
}

/* Of a ModRM byte with its SIB byte and displacement. */
static size_t operand_length(const uint8_t *modrm)
{
	unsigned int mode = *modrm >> 6, base = *modrm & 7;
	size_t length = 1;

	if (mode == 3)
		return length;
	if (base == 4) {
		base = modrm[1] & 7;
		length++;
	}
	if (mode == 1)
		return length + 1;
	return mode == 2 || base == 5 ? length + 4 : length;
}

static size_t vector_opcode_at(const uint8_t *code)
{
	if (*code == VEX2)
		return 2;
	return *code == VEX3 ? 3 : 4;
}

static unsigned int vector_map(const uint8_t *code)
{
	if (*code == VEX2)
		return 1;
	return code[1] & (*code == VEX3 ? 0x1f : 0x07);
}

/* Conversions, masks and extractions to an integer, BMI, and all of the newer maps. */
static bool vector_sets_integer(const uint8_t *code)
{
	uint8_t opcode = code[vector_opcode_at(code)];

	switch (vector_map(code)) {
	case 1:
		return is_one_of(opcode, "\x2c\x2d\x50\x78\x79\x7e\x93\xc5\xd7");
	case 2:
		return opcode >= 0xe0;
	case 3:
		return is_one_of(opcode, "\x14\x15\x16\x17\x61\x63\xf0");
	default:
		return true;
	}
}

static size_t vector_length(const uint8_t *code)
{
	size_t opcode = vector_opcode_at(code);
	unsigned int map = vector_map(code);
	bool immediate = map == 3 ||
			 (map == 1 && is_one_of(code[opcode], "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));

	if (!map || map > 7)
		return 0;
	if (map == 1 && code[opcode] == 0x77) /* vzeroupper */
		return opcode + 1;
	return opcode + 1 + operand_length(code + opcode + 1) + immediate;
}

/* The families that grow faster than Capstone: none of them jumps, so the length is enough. */
static size_t unknown_length(const uint8_t *code)
{
	if (code[0] != ESCAPE)
		return 0;
	if (code[1] == 0x38 || code[1] == 0x3a)
		return 3 + operand_length(code + 3) + (code[1] == 0x3a);
	return is_one_of(code[1], "\x01\x0d\x1c\x1e\xae\xc7") ? 2 + operand_length(code + 2) : 0;
}

static enum flow flow_of(const cs_insn *insn, bool direct)
{
	switch (insn->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return direct ? FLOW_JUMP : FLOW_INDIRECT;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return FLOW_BRANCH;
	case X86_INS_UD0:
	case X86_INS_UD2:
	case X86_INS_UD1:
	case X86_INS_HLT:
	case X86_INS_INT3:
		return FLOW_TRAP;
	default:
		return direct && capstone.cs_insn_group(handle, insn, X86_GRP_JUMP) ? FLOW_BRANCH
										    : FLOW_NEXT;
	}
}

/* Arithmetic on registers, which can neither fault nor take long. */
static bool is_light(const cs_insn *insn)
{
	static const unsigned int light[] = {
		X86_INS_MOV,  X86_INS_MOVZX, X86_INS_MOVSX, X86_INS_MOVSXD, X86_INS_CMP,
		X86_INS_TEST, X86_INS_ADD,   X86_INS_SUB,   X86_INS_AND,    X86_INS_OR,
		X86_INS_XOR,  X86_INS_NEG,   X86_INS_NOT,   X86_INS_SHL,    X86_INS_SHR,
		X86_INS_SAR,  X86_INS_IMUL,  X86_INS_INC,   X86_INS_DEC,
	};
	const cs_x86 *x86 = &insn->detail->x86;

	if (insn->id == X86_INS_LEA || insn->id == X86_INS_NOP || insn->id == X86_INS_ENDBR64)
		return true;
	for (uint8_t i = 0; i < x86->op_count; i++) {
		if (x86->operands[i].type == X86_OP_MEM)
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(light); i++) {
		if (insn->id == light[i])
			return true;
	}
	return false;
}

/* cmp 16(%r14), with %rsp or with %r12; and lea OFFSET(%rsp), %r12. */
static bool checks_go_stack(const uint8_t *bytes)
{
	static const char *const steps[] = { "\x49\x3b\x66\x10", "\x4d\x3b\x66\x10",
					     "\x4c\x8d\x64\x24", "\x4c\x8d\xa4\x24" };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (memcmp(bytes, steps[i], strlen(steps[i])) == 0)
			return true;
	}
	return false;
}

static enum entry_effect effect_of_writing(unsigned int name)
{
	switch (name) {
	case X86_REG_RSP:
	case X86_REG_ESP:
		return SPARES_NOTHING;
	case X86_REG_EFLAGS:
		return SPARES_GO_ARGUMENTS;
	case X86_REG_RAX:
	case X86_REG_EAX:
	case X86_REG_R10:
	case X86_REG_R10D:
	case X86_REG_R11:
	case X86_REG_R11D:
		return SPARES_C_ARGUMENTS;
	default:
		return SPARES_FRAME;
	}
}

/* The least that any of its writes to a register spares. */
static enum entry_effect effect_on_registers(const cs_insn *insn)
{
	enum entry_effect effect = SPARES_GO_ARGUMENTS;
	cs_regs read, written;
	uint8_t reads, writes;

	if (capstone.cs_regs_access(handle, insn, read, &reads, written, &writes))
		return SPARES_NOTHING;
	for (uint8_t i = 0; i < writes; i++)
		effect = MIN(effect, effect_of_writing(written[i]));
	return effect;
}

static void read_effect(const cs_insn *insn, const struct encoding *code,
			struct instruction *instruction)
{
	enum entry_effect on_registers = effect_on_registers(insn);

	instruction->sets_argument = on_registers < SPARES_C_ARGUMENTS;
	if (checks_go_stack(code->bytes))
		instruction->effect = SPARES_GO_ARGUMENTS;
	else
		instruction->effect =
			is_light(insn) ? on_registers : MIN(on_registers, SPARES_FRAME);
}

/* Port I/O, far and interrupt transfers, segment moves, and what zeros or random bytes give. */
static bool is_odd(const uint8_t *opcode)
{
	return is_one_of(*opcode, "\x6c\x6d\x6e\x6f\x8c\x8e\xc8\xca\xcb\xcd\xcf\xd7\xe4\xe5\xe6\xe7"
				  "\xec\xed\xee\xef\xf1\xfa\xfb") ||
	       (opcode[0] == 0 && opcode[1] == 0);
}

static bool is_probeable(const struct encoding *code, const struct instruction *instruction)
{
	const uint8_t *opcode = code->bytes + code->opcode;

	if (code->refused_prefix || instruction->odd || instruction->flow == FLOW_TRAP)
		return false;
	/* Kernels take "xchg %rax, %r8" for a nop, and an XOP prefix for "pop". */
	if ((*opcode == 0x90 && code->rex) || (*opcode == 0x8f && (opcode[1] & 0x38)))
		return false;
	/* Stepping these out of line shows the trap flag, or the copy's address, to the program. */
	if (*opcode == 0x9c || *opcode == 0x9d || (opcode[0] == ESCAPE && opcode[1] == 0x05) ||
	    (opcode[0] == 0xc7 && opcode[1] == 0xf8))
		return false;
	return instruction->flow == FLOW_NEXT || !code->size_prefix;
}

/*
 * Every kernel emulates a push, a one-byte nop, and direct calls and jumps other than loop, jrcxz
 * and xbegin.
 */
static bool is_emulated(const struct encoding *code, const struct instruction *instruction)
{
	uint8_t opcode = code->bytes[code->opcode];

	if (instruction->target)
		return opcode != 0xc7 && (opcode < 0xe0 || opcode > 0xe3);
	if (opcode >= 0x50 && opcode <= 0x57)
		return instruction->size == 1 || (instruction->size == 2 && *code->bytes == 0x41);
	return opcode == 0x90 && instruction->size == 1;
}

static void read_operands(const cs_insn *insn, struct instruction *instruction)
{
	const cs_x86 *x86 = &insn->detail->x86;

	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
	     operand++) {
		if (operand->type == X86_OP_IMM && instruction->flow == FLOW_NEXT)
			instruction->reference = insn->id == X86_INS_MOV ? operand->imm : 0;
		else if (operand->type == X86_OP_IMM && instruction->flow != FLOW_RETURN)
			instruction->target = operand->imm;
		else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			instruction->reference = insn->address + insn->size + operand->mem.disp;
		else if (operand->type == X86_OP_MEM && operand->mem.index != X86_REG_INVALID)
			instruction->indexes_table =
				(insn->id == X86_INS_MOVSXD && operand->mem.scale == 4) ||
				(insn->id == X86_INS_JMP && operand->mem.base == X86_REG_INVALID);
	}
}

static void describe(const cs_insn *insn, const struct encoding *code,
		     struct instruction *instruction)
{
	const cs_x86 *x86 = &insn->detail->x86;

	instruction->size = insn->size;
	instruction->flow = flow_of(insn, x86->op_count && x86->operands[0].type == X86_OP_IMM);
	read_effect(insn, code, instruction);
	instruction->odd = is_odd(code->bytes + code->opcode);
	instruction->probeable = is_probeable(code, instruction);
	read_operands(insn, instruction);
	instruction->emulated = is_emulated(code, instruction);
	/* The "notrack" prefix. */
	instruction->indexes_table |= instruction->flow == FLOW_INDIRECT && code->refused_prefix;
}

static bool decode(const struct code_bytes *code, struct instruction *instruction)
{
	size_t size = MIN(code->size, LENGTH_MAX), length;
	const uint8_t *bytes = code->bytes, *opcode;
	uint64_t address = code->address;
	struct encoding encoding = {};

	*instruction = (struct instruction){ .address = address, .effect = SPARES_FRAME };
	memcpy(encoding.bytes, bytes, size);
	read_prefixes(&encoding);
	opcode = encoding.bytes + encoding.opcode;
	/* Vector instructions get no probe: the kernel mistakes some of their opcodes for jumps. */
	if (*opcode == VEX2 || *opcode == VEX3 || *opcode == EVEX) {
		length = vector_length(opcode);
		instruction->sets_argument = vector_sets_integer(opcode);
	} else if (capstone.cs_disasm_iter(handle, &bytes, &size, &address, decoded)) {
		describe(decoded, &encoding, instruction);
		return true;
	} else {
		length = unknown_length(opcode);
		instruction->sets_argument = true;
	}
	instruction->size = encoding.opcode + length;
	return length && instruction->size <= size;
}

static bool read_branch(const struct code_bytes *code, struct instruction *instruction)
{
	const uint8_t opcode = code->bytes[0];
	int32_t distance;

	if (opcode == 0xe8 || opcode == 0xe9)
		instruction->size = 5;
	else if (opcode == ESCAPE && code->size > 1 && code->bytes[1] >> 4 == 8)
		instruction->size = 6;
	else if (opcode == 0xeb || opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
		instruction->size = 2;
	else
		return false;
	if (instruction->size > code->size)
		return false;
	if (instruction->size == 2)
		distance = (code->bytes[1] ^ 0x80) - 0x80;
	else
		memcpy(&distance, code->bytes + instruction->size - 4, sizeof(distance));
	instruction->target = code->address + instruction->size + distance;
	instruction->flow = opcode == 0xe9 || opcode == 0xeb ? FLOW_JUMP : FLOW_BRANCH;
	if (opcode == 0xe8)
		instruction->flow = FLOW_CALL;
	return true;
}

const struct instruction_set x86_instructions = {
	.name = "x86-64",
	.machine = EM_X86_64,
	.vdso_prefix = "__vdso_",
	.alignment = 1,
	.prepare = prepare,
	.decode = decode,
	.read_branch = read_branch,
	.far_branch_starts = (const bool[256]){ [0xe8] = true, [0xe9] = true, [ESCAPE] = true },
};
