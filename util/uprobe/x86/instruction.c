#include "util/uprobe/x86/instruction.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/uprobe/x86/capstone.h"

#define LENGTH_MAX 15
#define ESCAPE 0x0f
#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62

struct x86_decoder {
	csh handle;
	cs_insn *scratch;
};

/* An instruction's bytes, padded with zeros so that reading ahead needs no checks. */
struct encoding {
	uint8_t bytes[3 * LENGTH_MAX];
	size_t opcode; /* where it is, after the prefixes */
	bool refused_prefix; /* lock, or a segment other than fs and gs */
	bool size_prefix;
	bool rex;
};

int x86_decoder_create(struct x86_decoder **result)
{
	guarded(x86_decoder_destroy) struct x86_decoder *decoder = NULL;
	int err = capstone_load();

	if (err)
		return err;
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder)
		return fail_nomem();
	err = capstone.cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle);
	if (!err)
		err = capstone.cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (err)
		return fail(EOPNOTSUPP, "cannot start Capstone: %s", capstone.cs_strerror(err));
	decoder->scratch = capstone.cs_malloc(decoder->handle);
	if (!decoder->scratch)
		return fail_nomem();
	*result = take_ptr(decoder);
	return 0;
}

void x86_decoder_destroy(struct x86_decoder *decoder)
{
	if (!decoder)
		return;
	if (decoder->scratch)
		capstone.cs_free(decoder->scratch, 1);
	capstone.cs_close(&decoder->handle);
	free(decoder);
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

static size_t vector_length(const uint8_t *code)
{
	size_t opcode = *code == VEX2 ? 2 : *code == VEX3 ? 3 : 4;
	unsigned int map = *code == VEX2 ? 1 : code[1] & (*code == VEX3 ? 0x1f : 0x07);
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

static enum flow flow_of(const struct x86_decoder *decoder, bool direct)
{
	const cs_insn *insn = decoder->scratch;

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
		return direct && capstone.cs_insn_group(decoder->handle, insn, X86_GRP_JUMP)
			       ? FLOW_BRANCH
			       : FLOW_NEXT;
	}
}

static bool writes_stack_pointer(const struct x86_decoder *decoder)
{
	cs_regs read, written;
	uint8_t reads, writes;

	if (capstone.cs_regs_access(decoder->handle, decoder->scratch, read, &reads, written,
				    &writes))
		return true;
	for (uint8_t i = 0; i < writes; i++) {
		if (written[i] == X86_REG_RSP || written[i] == X86_REG_ESP)
			return true;
	}
	return false;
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

static void describe(const struct x86_decoder *decoder, const struct encoding *code,
		     struct instruction *instruction)
{
	const cs_x86 *x86 = &decoder->scratch->detail->x86;

	instruction->size = decoder->scratch->size;
	instruction->flow = flow_of(decoder, x86->op_count && x86->operands[0].type == X86_OP_IMM);
	instruction->moves_stack = writes_stack_pointer(decoder);
	instruction->odd = is_odd(code->bytes + code->opcode);
	instruction->probeable = is_probeable(code, instruction);
	read_operands(decoder->scratch, instruction);
	/* The "notrack" prefix. */
	instruction->indexes_table |= instruction->flow == FLOW_INDIRECT && code->refused_prefix;
}

bool x86_decode(struct x86_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		struct instruction *instruction)
{
	struct encoding encoding = {};
	const uint8_t *opcode;
	size_t length;

	*instruction = (struct instruction){ .address = address };
	size = MIN(size, LENGTH_MAX);
	memcpy(encoding.bytes, code, size);
	read_prefixes(&encoding);
	opcode = encoding.bytes + encoding.opcode;
	/* Vector instructions get no probe: the kernel mistakes some of their opcodes for jumps. */
	if (*opcode == VEX2 || *opcode == VEX3 || *opcode == EVEX) {
		length = vector_length(opcode);
	} else if (capstone.cs_disasm_iter(decoder->handle, &code, &size, &address,
					   decoder->scratch)) {
		describe(decoder, &encoding, instruction);
		return true;
	} else {
		length = unknown_length(opcode);
	}
	instruction->size = encoding.opcode + length;
	return length && instruction->size <= size;
}
