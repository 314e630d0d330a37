/*
 * Runs generated code as the kernel would, with the library's functions written anew. It aborts on
 * what the verifier would refuse: a register that a call has spoilt, or memory out of bounds.
 */
#pragma once

#include <assert.h>
#include <string.h>

#include "tests/expr/made_up_scope.h"
#include "util/base/hash.h"
#include "util/expr/generate.h"

#define MACHINE_PID 42
#define MACHINE_COMM "worker"

/* All that a probe can read. */
struct world {
	struct record record;
	struct item items[2];
	char text[TEXT_MAX + 8];
	char comm[COMM_SIZE];
};

struct machine {
	const struct plan *plan;
	struct world *world;
	uint64_t group[2];
	uint64_t block[VALUES_SIZE_MAX / sizeof(uint64_t)];
	uint64_t stack[512 / sizeof(uint64_t)];
	uint64_t registers[MAX_BPF_REG];
	bool is_set[MAX_BPF_REG];
};

static inline bool lies_in(uint64_t address, size_t size, const void *start, size_t length)
{
	return size <= length && address - (uintptr_t)start <= length - size;
}

static inline void *own_memory(struct machine *machine, uint64_t address, size_t size)
{
	assert(lies_in(address, size, machine->group, sizeof(machine->group)) ||
	       lies_in(address, size, machine->block, machine->plan->size) ||
	       lies_in(address, size, machine->stack, sizeof(machine->stack)) ||
	       lies_in(address, size, &machine->world->record, sizeof(struct record)));
	return (void *)(uintptr_t)address;
}

static inline uint64_t get(const struct machine *machine, unsigned int reg)
{
	assert(machine->is_set[reg]);
	return machine->registers[reg];
}

static inline void set(struct machine *machine, unsigned int reg, uint64_t value)
{
	machine->registers[reg] = value;
	machine->is_set[reg] = true;
}

static inline bool probe_read(struct machine *machine, void *into, size_t size, uint64_t address)
{
	if (!lies_in(address, size, machine->world, sizeof(*machine->world)))
		return false;
	memcpy(into, (const void *)(uintptr_t)address, size);
	return true;
}

static inline void read_string(struct machine *machine, struct text_slot *slot, uint64_t address,
			       int64_t limit)
{
	struct text_slot read = { .header.state = SLOT_READ | SLOT_TEXT };
	size_t length = 0;

	for (; (int64_t)length < limit && length <= TEXT_MAX; length++) {
		if (!probe_read(machine, &read.text[length], 1, address + length))
			return;
		if (!read.text[length])
			break;
	}
	if (length > TEXT_MAX) {
		read.header.state |= SLOT_CUT_END;
		read.text[--length] = '\0';
	}
	read.header.length = length;
	if (limit >= 0)
		*slot = read;
}

static inline bool glob_matches(const struct glob_table *glob, const char *text)
{
	uint64_t state = 1;

	for (; *text; text++)
		state = (state << 1 & glob->accepts[(unsigned char)*text]) | (state & glob->loops);
	return state & glob->final;
}

static inline uint64_t call_library(struct machine *machine, enum library_function function)
{
	uint64_t first = get(machine, BPF_REG_1), second = get(machine, BPF_REG_2), *hash;
	const struct number_slot *number;
	struct text_slot *text;

	switch (function) {
	case LIBRARY_TASK:
		return second == GROUP_COMM ? (uintptr_t)machine->world->comm : MACHINE_PID;
	case LIBRARY_STRING:
		text = own_memory(machine, first, sizeof(*text));
		read_string(machine, text, second, (int64_t)get(machine, BPF_REG_3));
		return 0;
	case LIBRARY_CGROUP:
		return 0;
	case LIBRARY_MATCH:
		text = own_memory(machine, first, sizeof(*text));
		return glob_matches(&machine->plan->globs.items[second].table, text->text);
	case LIBRARY_HASH_NUMBER:
		hash = own_memory(machine, first, sizeof(*hash));
		number = own_memory(machine, second, sizeof(*number));
		*hash = hash_number(hash_number(*hash, number->header.word + 1), number->number);
		return 0;
	default:
		assert(function == LIBRARY_HASH_TEXT);
		hash = own_memory(machine, first, sizeof(*hash));
		text = own_memory(machine, second, sizeof(*text));
		*hash = hash_text(hash_number(*hash, text->header.word + 1),
				  text->header.state ? text->text : "");
		return 0;
	}
}

static inline void run_call(struct machine *machine, const struct bpf_insn *insn)
{
	uint64_t size = get(machine, BPF_REG_2), result;

	if (insn->src_reg == BPF_PSEUDO_CALL)
		result = call_library(machine, insn->imm);
	else
		result = !probe_read(machine, own_memory(machine, get(machine, BPF_REG_1), size),
				     size, get(machine, BPF_REG_3));
	memset(machine->is_set, 0, BPF_REG_6);
	set(machine, BPF_REG_0, result);
}

static inline uint64_t operand_of(const struct machine *machine, const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? get(machine, insn->src_reg) : (uint64_t)insn->imm;
}

static inline uint64_t calculate(const struct machine *machine, const struct bpf_insn *insn)
{
	uint64_t right = operand_of(machine, insn);
	uint64_t left = BPF_OP(insn->code) == BPF_MOV ? 0 : get(machine, insn->dst_reg);

	switch (BPF_OP(insn->code)) {
	case BPF_MOV:
	case BPF_ADD:
		return left + right;
	case BPF_MUL:
		return left * right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_LSH:
		return left << right;
	case BPF_RSH:
		return left >> right;
	case BPF_ARSH:
		return (int64_t)left >> right;
	case BPF_NEG:
		return -left;
	default:
		assert(BPF_OP(insn->code) == BPF_END);
		return left;
	}
}

static inline bool is_taken(const struct machine *machine, const struct bpf_insn *insn)
{
	uint8_t test = BPF_OP(insn->code);
	bool has_sign =
		test == BPF_JSGT || test == BPF_JSGE || test == BPF_JSLT || test == BPF_JSLE;
	uint64_t left, right;
	int order;

	if (test == BPF_JA)
		return true;
	left = get(machine, insn->dst_reg);
	right = operand_of(machine, insn);
	order = has_sign ? COMPARE((int64_t)left, (int64_t)right) : COMPARE(left, right);
	if (test == BPF_JSET)
		return left & right;
	if (order == 0)
		return test == BPF_JEQ || test == BPF_JGE || test == BPF_JLE || test == BPF_JSGE ||
		       test == BPF_JSLE;
	if (order < 0)
		return test == BPF_JNE || test == BPF_JLT || test == BPF_JLE || test == BPF_JSLT ||
		       test == BPF_JSLE;
	return test == BPF_JNE || test == BPF_JGT || test == BPF_JGE || test == BPF_JSGT ||
	       test == BPF_JSGE;
}

static inline void move_memory(struct machine *machine, const struct bpf_insn *insn)
{
	static const size_t sizes[] = { [BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8 };
	bool loads = BPF_CLASS(insn->code) == BPF_LDX;
	uint64_t address = get(machine, loads ? insn->src_reg : insn->dst_reg) + insn->off,
		 value = 0;
	size_t size = sizes[BPF_SIZE(insn->code)];

	assert(address % size == 0);
	if (loads) {
		memcpy(&value, own_memory(machine, address, size), size);
		set(machine, insn->dst_reg, value);
		return;
	}
	value = BPF_CLASS(insn->code) == BPF_STX ? get(machine, insn->src_reg)
						 : (uint64_t)insn->imm;
	memcpy(own_memory(machine, address, size), &value, size);
}

static inline bool execute(struct machine *machine, const struct code *code)
{
	for (const struct bpf_insn *insn = code->insns.items;; insn++) {
		assert(insn < code->insns.items + code->insns.count);
		if (insn->code == (BPF_JMP | BPF_EXIT))
			return get(machine, BPF_REG_0);
		if (insn->code == (BPF_JMP | BPF_CALL)) {
			run_call(machine, insn);
		} else if (BPF_CLASS(insn->code) == BPF_JMP) {
			insn += is_taken(machine, insn) ? insn->off : 0;
		} else if (BPF_CLASS(insn->code) == BPF_LD) {
			set(machine, insn->dst_reg,
			    (uint64_t)insn[1].imm << 32 | (uint32_t)insn->imm);
			insn++;
		} else if (BPF_CLASS(insn->code) == BPF_ALU64 || BPF_CLASS(insn->code) == BPF_ALU) {
			set(machine, insn->dst_reg, calculate(machine, insn));
		} else {
			move_memory(machine, insn);
		}
	}
}

/* 1 if the call is kept, 0 if it is left out; or a negative errno if there is no code. */
static inline int run_stage(struct machine *machine, enum stage stage)
{
	const struct site_binding site = { 0, machine->plan->bindings.items };
	scoped(code_clear) struct code code = {};
	int err = generate(machine->plan, &site, 1, stage, false, &code);

	if (err)
		return err;
	if (!(stage == STAGE_ENTRY ? machine->plan->at_entry : machine->plan->at_end))
		return 1;
	memset(machine->is_set, 0, sizeof(machine->is_set));
	set(machine, BPF_REG_1, (uintptr_t)&machine->world->record);
	set(machine, BPF_REG_2, 0);
	set(machine, BPF_REG_3, (uintptr_t)machine->group);
	set(machine, BPF_REG_4, (uintptr_t)machine->block);
	set(machine, BPF_REG_5, 0);
	set(machine, BPF_REG_10, (uintptr_t)(machine->stack + ARRAY_SIZE(machine->stack)));
	return execute(machine, &code);
}

/* A whole call. By its end, all that the entry could see is gone; and before that, the result. */
static inline int run_call_in(struct machine *machine, struct world *world)
{
	const struct world before = *world;
	int kept;

	machine->world = world;
	memset(machine->group, 0, sizeof(machine->group));
	memset(machine->block, 0x55, sizeof(machine->block));
	world->record.ret = 0x5555;
	world->record.late = 0x5555;
	kept = run_stage(machine, STAGE_ENTRY);
	memset(world, 0x55, sizeof(*world));
	world->record.ret = before.record.ret;
	world->record.late = before.record.late;
	if (kept > 0)
		kept = run_stage(machine, STAGE_END);
	*world = before;
	return kept;
}

static inline void world_fill(struct world *world)
{
	*world = (struct world){
		{ UINT64_MAX, -5, world->items, world->text, 0x80000001, -2, 200, -EISDIR, 4096 },
		{ { 7, 5, -3, "first", &world->items[1], { 1, -2, 3, -4 } },
		  { -1, .name = "second" } },
		"/var/log/x.log",
		MACHINE_COMM,
	};
}
