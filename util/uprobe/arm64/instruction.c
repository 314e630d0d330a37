/* arm64. Each instruction is one word, and few kinds matter here, so it needs no disassembler. */
#include "util/uprobe/instruction.h"

#include <elf.h>
#include <string.h>

#define SIZE 4
#define LINK_REGISTER 30
#define SP_OR_ZERO 31

#define NOP 0xd503201f
#define RETURN 0xd65f03c0
#define LOAD_GO_STACK_BOUND 0xf9400b90 /* ldr x16, [x28, #16] */

/* Instructions, at most, from the last step of a switch's address to its jump. */
#define TABLE_REACH 3

/* The mask and the value of each kind of instruction. */
#define B_OR_BL 0x7c000000, 0x14000000
#define B_COND 0xff000000, 0x54000000
#define CBZ 0x7e000000, 0x34000000
#define TBZ 0x7e000000, 0x36000000
#define BRANCH_TO_REGISTER 0xfe000000, 0xd6000000
#define EXCEPTION 0xff000000, 0xd4000000
#define SVC 0xffe0001f, 0xd4000001
#define UDF 0xffff0000, 0x00000000
#define SYSTEM 0xffc00000, 0xd5000000
#define HINT 0xfffff01f, 0xd503201f
#define BTI 0xffffff3f, 0xd503241f
#define SIGN_RETURN_ADDRESS 0xffffff9f, 0xd503231f /* paciaz, paciasp, pacibz, pacibsp */
#define BARRIER 0xfffff01f, 0xd503301f
#define MRS 0xfff00000, 0xd5300000
#define MRS_DAIF 0xffffffe0, 0xd53b4220
#define ADR_OR_ADRP 0x1f000000, 0x10000000
#define ADRP 0x9f000000, 0x90000000
#define ADD_IMMEDIATE 0xffc00000, 0x91000000
#define ADD_REGISTER 0xff000000, 0x8b000000
#define ADD_SUB_IMMEDIATE 0x1f800000, 0x11000000
#define ADD_SUB_REGISTER 0x1f000000, 0x0b000000
#define LOGIC_IMMEDIATE 0x1f800000, 0x12000000
#define LOGIC_REGISTER 0x1f000000, 0x0a000000
#define DATA_IMMEDIATE 0x1c000000, 0x10000000
#define DATA_REGISTER 0x0e000000, 0x0a000000
#define LOAD_STORE 0x0a000000, 0x08000000
#define LOAD_POINTER 0xffc00000, 0xf9400000
#define LOAD_LITERAL 0x3b000000, 0x18000000
#define EXCLUSIVE 0x3f800000, 0x08000000
#define COPY_OR_SET 0x3b200c00, 0x19000400

static bool is(uint32_t word, uint32_t mask, uint32_t value)
{
	return (word & mask) == value;
}

static uint32_t field(uint32_t word, unsigned int low, unsigned int width)
{
	return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned int low, unsigned int width)
{
	int64_t sign = INT64_C(1) << (width - 1);

	return (field(word, low, width) ^ sign) - sign;
}

static unsigned int destination(uint32_t word)
{
	return field(word, 0, 5);
}

static unsigned int source(uint32_t word)
{
	return field(word, 5, 5);
}

/* The instruction that is so many before the place. */
static uint32_t word_at(const struct code_bytes *code, size_t back)
{
	uint32_t word;

	memcpy(&word, code->bytes - back * SIZE, sizeof(word));
	return word;
}

static bool read_branch(const struct code_bytes *code, struct instruction *instruction)
{
	uint32_t word;
	int64_t distance;

	if (code->size < SIZE || code->address % SIZE)
		return false;
	word = word_at(code, 0);
	if (is(word, B_OR_BL))
		distance = signed_field(word, 0, 26);
	else if (is(word, B_COND) || is(word, CBZ))
		distance = signed_field(word, 5, 19);
	else if (is(word, TBZ))
		distance = signed_field(word, 5, 14);
	else
		return false;
	instruction->flow = FLOW_BRANCH;
	if (is(word, B_OR_BL))
		instruction->flow = field(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
	instruction->target = code->address + distance * SIZE;
	instruction->size = SIZE;
	return true;
}

static uint64_t address_of(uint32_t word, uint64_t address)
{
	int64_t distance = signed_field(word, 5, 19) * 4 + field(word, 29, 2);

	return is(word, ADRP) ? (address & ~UINT64_C(0xfff)) + distance * 4096 : address + distance;
}

/* An add completes the address whose page the nearest adrp has put in its register. */
static uint64_t reference_of(const struct code_bytes *code, uint32_t word)
{
	if (is(word, ADR_OR_ADRP) && !is(word, ADRP))
		return address_of(word, code->address);
	for (size_t back = 1; is(word, ADD_IMMEDIATE) && back <= code->before / SIZE; back++) {
		uint32_t earlier = word_at(code, back);

		if (is(earlier, ADRP) && destination(earlier) == source(word))
			return address_of(earlier, code->address - back * SIZE) +
			       field(word, 10, 12);
	}
	return 0;
}

/* A switch adds an entry of its table to a label. The PLT loads from a slot of the GOT. */
static void trace_jump(const struct code_bytes *code, unsigned int number, struct instruction *jump)
{
	for (size_t back = 1; back <= TABLE_REACH && back < code->before / SIZE; back++) {
		uint32_t word = word_at(code, back), previous = word_at(code, back + 1);

		if (destination(word) != number)
			continue;
		jump->indexes_table = is(word, ADD_REGISTER);
		if (is(word, LOAD_POINTER) && is(previous, ADRP) &&
		    destination(previous) == source(word))
			jump->reference = address_of(previous, code->address - (back + 1) * SIZE) +
					  field(word, 10, 12) * sizeof(uint64_t);
		return;
	}
}

/* The kernel takes none of those that authenticate a pointer, such as retaa. */
static void describe_branch_to_register(const struct code_bytes *code, uint32_t word,
					struct instruction *instruction)
{
	bool authenticates = field(word, 11, 1);
	unsigned int operation = field(word, 21, 3);

	instruction->probeable = instruction->emulated = !authenticates && operation <= 2;
	if (operation == 1) {
		instruction->flow = FLOW_CALL;
	} else if (word == RETURN || (operation == 2 && authenticates)) {
		instruction->flow = FLOW_RETURN;
	} else {
		instruction->flow = FLOW_INDIRECT;
		trace_jump(code, source(word), instruction);
	}
}

/* Which hints the kernel steps varies with its version. It takes these on all. */
static void describe_system(uint32_t word, struct instruction *instruction)
{
	bool does_nothing = word == NOP || is(word, BTI);

	instruction->probeable = does_nothing || is(word, SIGN_RETURN_ADDRESS) ||
				 is(word, BARRIER) || (is(word, MRS) && !is(word, MRS_DAIF));
	if (does_nothing)
		instruction->effect = SPARES_GO_ARGUMENTS;
	else if (!is(word, HINT) && !(is(word, MRS) && destination(word) == LINK_REGISTER))
		instruction->effect = SPARES_FRAME;
}

/* A trap between an exclusive load and its store would make the store fail for ever. */
static void describe_load_or_store(uint32_t word, struct instruction *instruction)
{
	bool is_paired = is(word, EXCLUSIVE) || is(word, COPY_OR_SET);

	instruction->probeable = !is_paired && !is(word, LOAD_LITERAL);
	instruction->sets_argument = !field(word, 26, 1) && destination(word) < 16;
	if (word == LOAD_GO_STACK_BOUND)
		instruction->effect = SPARES_GO_ARGUMENTS;
	else if (is(word, LOAD_LITERAL) && destination(word) != LINK_REGISTER)
		instruction->effect = SPARES_FRAME;
}

/* x0 to x8 take C's arguments, and x0 to x15 Go's. The linker may use x16 and x17. */
static enum entry_effect effect_of_data(uint32_t word)
{
	bool is_simple = is(word, ADD_SUB_IMMEDIATE) || is(word, ADD_SUB_REGISTER) ||
			 is(word, LOGIC_IMMEDIATE) || is(word, LOGIC_REGISTER);
	bool is_logic = is(word, LOGIC_IMMEDIATE) || is(word, LOGIC_REGISTER);
	bool sets_flags = is_logic ? field(word, 29, 2) == 3 : field(word, 29, 1);
	unsigned int number = destination(word);

	if (number == SP_OR_ZERO)
		return is_simple && sets_flags ? SPARES_GO_ARGUMENTS : SPARES_NOTHING;
	if (number == LINK_REGISTER)
		return SPARES_NOTHING;
	if (!is_simple || number < 9 || number > 17)
		return SPARES_FRAME;
	return number < 16 ? SPARES_C_ARGUMENTS : SPARES_GO_ARGUMENTS;
}

static bool decode(const struct code_bytes *code, struct instruction *instruction)
{
	uint32_t word;

	*instruction = (struct instruction){ .address = code->address, .size = SIZE };
	if (code->size < SIZE || code->address % SIZE)
		return false;
	word = word_at(code, 0);
	if (read_branch(code, instruction)) {
		/* bc.cond is the one that the kernel does not know. */
		instruction->probeable = !(is(word, B_COND) && field(word, 4, 1));
		instruction->emulated = instruction->probeable;
	} else if (is(word, BRANCH_TO_REGISTER)) {
		describe_branch_to_register(code, word, instruction);
	} else if (is(word, SVC)) {
		instruction->flow = FLOW_NEXT;
	} else if (is(word, EXCEPTION) || is(word, UDF)) {
		instruction->flow = FLOW_TRAP;
	} else if (is(word, SYSTEM)) {
		describe_system(word, instruction);
	} else if (is(word, LOAD_STORE)) {
		describe_load_or_store(word, instruction);
	} else if (is(word, DATA_IMMEDIATE) || is(word, DATA_REGISTER)) {
		instruction->probeable = true;
		instruction->emulated = is(word, ADR_OR_ADRP);
		instruction->effect = effect_of_data(word);
		instruction->reference = reference_of(code, word);
	} else {
		/* Floating point and SIMD have 111 in these bits, SVE 010, and SME a top bit. */
		unsigned int group = field(word, 25, 4);

		instruction->probeable = group % 8 == 7 || group == 2;
		instruction->odd = !instruction->probeable && !(group == 0 && field(word, 31, 1));
	}
	return true;
}

const struct instruction_set arm64_instructions = {
	.name = "arm64",
	.machine = EM_AARCH64,
	.vdso_prefix = "__kernel_",
	.alignment = SIZE,
	.decode = decode,
	.read_branch = read_branch,
};
