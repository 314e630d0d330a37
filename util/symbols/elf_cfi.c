/* libdw runs the CFI's program for an address, which is slow, so the outcome is kept as a rule. */
#include "util/symbols/elf_cfi.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/macros.h"
#include "util/base/map.h"
#include "util/symbols/elf_dwarf.h"
#include "util/symbols/elf_private.h"

/* For each file; about 10 MB. */
#define RULES_MAX SIZE_OR_FUZZED(65536, 4)

/* Of the code that a signal handler returns to. */
#define CODE_MAX 9

struct elf_cfi {
	Dwarf_CFI *eh_frame; /* or NULL */
	struct map rules; /* by file offset */
};

/* Stands in the map for an offset that has no rule. */
static struct cfi_rule no_rule;

/*
 * The code that a signal handler returns to has no CFI in arm64's vDSO or in musl. It is known by
 * its instructions, and the kernel has left the interrupted registers on the stack.
 */
static const struct sigreturn {
	uint16_t machine;
	uint8_t code_size, code[CODE_MAX];
	uint8_t sp;
	uint16_t context; /* how far above the stack pointer the registers are */
	uint8_t count, registers[UNWIND_REGISTERS]; /* in their order there; then comes the pc */
} sigreturns[] = {
	{
		.machine = EM_X86_64,
		.code_size = 9,
		.code = { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 }, /* mov $15, %rax; syscall */
		.sp = UNWIND_X86_SP,
		.context = 40,
		.count = 16,
		.registers = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7 },
	},
	{
		.machine = EM_AARCH64,
		.code_size = 8,
		.code = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4 }, /* mov x8, #139; svc #0 */
		.sp = UNWIND_ARM64_SP,
		.context = 312,
		.count = 32,
		.registers = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
			       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	},
};

static struct cfi_rule *rule_create(const struct cfi_value *saved, size_t count)
{
	struct cfi_rule *rule = calloc(1, sizeof(*rule) + count * sizeof(*saved));

	if (!rule)
		return NULL;
	rule->count = count;
	memcpy(rule->saved, saved, count * sizeof(*saved));
	return rule;
}

static void rule_destroy(void *rule)
{
	if (rule != &no_rule)
		free(rule);
}

static struct cfi_value context_word(const struct sigreturn *sigreturn, size_t index)
{
	return (struct cfi_value){
		.base = CFI_CFA,
		.in_memory = true,
		.offset = sigreturn->context + index * sizeof(uint64_t),
	};
}

static struct cfi_rule *rule_of_sigreturn(const struct sigreturn *sigreturn)
{
	struct cfi_value saved[UNWIND_REGISTERS];
	struct cfi_rule *rule;

	for (size_t i = 0; i < sigreturn->count; i++) {
		saved[i] = context_word(sigreturn, i);
		saved[i].target = sigreturn->registers[i];
	}
	rule = rule_create(saved, sigreturn->count);
	if (!rule)
		return NULL;
	rule->is_signal = true;
	rule->cfa.base = sigreturn->sp;
	rule->return_address = context_word(sigreturn, sigreturn->count);
	return rule;
}

/* Returns how many bytes there were. Asked for an address, a live file would copy all its code. */
static size_t read_code(const struct elf_file *file, uint64_t offset, uint8_t code[CODE_MAX])
{
	const uint8_t *contents;
	size_t size;

	if (file->fd >= 0) {
		ssize_t got = pread(file->fd, code, CODE_MAX, offset);

		return got < 0 ? 0 : got;
	}
	contents = elf_file_contents(file, &size);
	if (!contents || offset >= size)
		return 0;
	size = MIN(size - offset, CODE_MAX);
	memcpy(code, contents + offset, size);
	return size;
}

static const struct sigreturn *sigreturn_at(const struct elf_file *file, uint64_t offset)
{
	uint8_t code[CODE_MAX];
	size_t size = read_code(file, offset, code);

	for (size_t i = 0; i < ARRAY_SIZE(sigreturns); i++) {
		const struct sigreturn *sigreturn = &sigreturns[i];

		if (sigreturn->machine == file->header.e_machine && size >= sigreturn->code_size &&
		    memcmp(code, sigreturn->code, sigreturn->code_size) == 0)
			return sigreturn;
	}
	return NULL;
}

static bool read_cfa(Dwarf_Frame *frame, struct cfi_value *cfa)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (count > 1 || ops->atom != DW_OP_bregx) {
		*cfa = (struct cfi_value){ .op_count = count, .ops = ops };
		return true;
	}
	*cfa = (struct cfi_value){ .base = ops->number, .offset = ops->number2 };
	return ops->number < UNWIND_REGISTERS;
}

enum register_rule {
	REGISTER_UNDEFINED,
	REGISTER_SAME,
	REGISTER_SAVED
};

static enum register_rule read_register(Dwarf_Frame *frame, int number, struct cfi_value *value)
{
	Dwarf_Op simple[3], *ops;
	size_t count;

	*value = (struct cfi_value){ .target = number, .base = number };
	if (dwarf_frame_register(frame, number, simple, &ops, &count))
		return REGISTER_UNDEFINED;
	if (!count)
		return ops ? REGISTER_UNDEFINED : REGISTER_SAME;
	if (ops == simple && ops->atom == DW_OP_regx) {
		value->base = ops->number;
		return ops->number < UNWIND_REGISTERS ? REGISTER_SAVED : REGISTER_UNDEFINED;
	}
	value->in_memory = ops[count - 1].atom != DW_OP_stack_value;
	if (!value->in_memory)
		count--;
	if (ops == simple) {
		value->base = CFI_CFA;
		value->offset = count > 1 ? ops[1].number : 0;
		return REGISTER_SAVED;
	}
	/* As in a signal frame. libdw puts the CFA before every expression. */
	if (count == 2 && ops[1].atom >= DW_OP_breg0 && ops[1].atom <= DW_OP_breg31) {
		value->base = ops[1].atom - DW_OP_breg0;
		value->offset = ops[1].number;
		return REGISTER_SAVED;
	}
	value->op_count = count;
	value->ops = ops;
	return count ? REGISTER_SAVED : REGISTER_UNDEFINED;
}

/* A register that is undefined counts as unchanged: older libdw says so of x86-64's rbx. */
static struct cfi_rule *rule_of_frame(Dwarf_Frame *frame)
{
	struct cfi_value cfa, saved[UNWIND_REGISTERS];
	struct cfi_rule *rule;
	size_t count = 0;
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	if (return_column < 0 || return_column >= UNWIND_REGISTERS || !read_cfa(frame, &cfa))
		return NULL;
	for (int number = 0; number < UNWIND_REGISTERS; number++) {
		if (number != return_column &&
		    read_register(frame, number, &saved[count]) == REGISTER_SAVED)
			count++;
	}
	rule = rule_create(saved, count);
	if (!rule)
		return NULL;
	rule->cfa = cfa;
	rule->is_signal = is_signal;
	rule->is_outermost =
		read_register(frame, return_column, &rule->return_address) == REGISTER_UNDEFINED;
	return rule;
}

static struct cfi_rule *rule_in_table(Dwarf_CFI *table, uint64_t address)
{
	autofree Dwarf_Frame *frame = NULL;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return NULL;
	return rule_of_frame(frame);
}

static struct cfi_rule *read_rule(struct elf_file *file, uint64_t offset)
{
	const struct sigreturn *sigreturn;
	struct cfi_rule *rule;
	uint64_t address;

	if (!elf_file_address_of(file, offset, &address))
		return NULL;
	rule = rule_in_table(file->cfi->eh_frame, address);
	if (rule)
		return rule;
	/* A caller is looked up one byte before its return address. */
	sigreturn = sigreturn_at(file, offset + 1);
	if (sigreturn)
		return rule_of_sigreturn(sigreturn);
	return rule_in_table(elf_file_debug_frame(file), address);
}

static struct cfi_rule *add_rule(struct elf_file *file, uint64_t offset)
{
	struct cfi_rule *rule = read_rule(file, offset) ?: &no_rule;
	struct map *rules = &file->cfi->rules;

	if (rules->count == RULES_MAX)
		map_clear(rules, rule_destroy);
	if (map_put(rules, offset, rule) == 0)
		return rule;
	rule_destroy(rule);
	return &no_rule;
}

const struct cfi_rule *elf_cfi_rule_at(struct elf_file *file, uint64_t offset)
{
	const struct cfi_rule *rule;

	if (!file->cfi) {
		file->cfi = calloc(1, sizeof(*file->cfi));
		if (!file->cfi)
			return NULL;
		file->cfi->eh_frame = dwarf_getcfi_elf(file->elf);
	}
	rule = map_get(&file->cfi->rules, offset);
	if (!rule)
		rule = add_rule(file, offset);
	return rule == &no_rule ? NULL : rule;
}

void elf_cfi_destroy(struct elf_cfi *cfi)
{
	if (!cfi)
		return;
	map_clear(&cfi->rules, rule_destroy);
	dwarf_cfi_end(cfi->eh_frame);
	free(cfi);
}
