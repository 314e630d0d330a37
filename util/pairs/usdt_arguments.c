#include "util/pairs/usdt_arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/base/macros.h"

#define OPERAND_SIZE 256
#define SYMBOL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.$"

#define X86_IP 16
#define ARM64_SP 31

/* In the order of struct pt_regs. Each row has a register's names, for its several widths. */
static const char *const x86_registers[][5] = {
	{ "r15", "r15d", "r15w", "r15b" },    { "r14", "r14d", "r14w", "r14b" },
	{ "r13", "r13d", "r13w", "r13b" },    { "r12", "r12d", "r12w", "r12b" },
	{ "rbp", "ebp", "bp", "bpl" },	      { "rbx", "ebx", "bx", "bl", "bh" },
	{ "r11", "r11d", "r11w", "r11b" },    { "r10", "r10d", "r10w", "r10b" },
	{ "r9", "r9d", "r9w", "r9b" },	      { "r8", "r8d", "r8w", "r8b" },
	{ "rax", "eax", "ax", "al", "ah" },   { "rcx", "ecx", "cx", "cl", "ch" },
	{ "rdx", "edx", "dx", "dl", "dh" },   { "rsi", "esi", "si", "sil" },
	{ "rdi", "edi", "di", "dil" },	      [X86_IP] = { "rip" },
	[19] = { "rsp", "esp", "sp", "spl" },
};

/* The column of the names, such as ah, that mean a register's second byte. */
#define X86_SECOND_BYTE 4

/* Each take_ function moves *at past what it names, and returns whether that was there. */
static bool take(const char **at, const char *word)
{
	const char *start = *at + strspn(*at, " ");

	if (strncmp(start, word, strlen(word)) != 0)
		return false;
	*at = start + strlen(word);
	return true;
}

static bool take_number(const char **at, __s64 *number)
{
	char *end;
	uint64_t value = strtoull(*at, &end, 0);

	if (end == *at)
		return false;
	*number = (__s64)value;
	*at = end;
	return true;
}

static bool take_x86_register(const char **at, __u8 *number, __u8 *shift)
{
	for (size_t row = 0; row < ARRAY_SIZE(x86_registers); row++) {
		for (size_t width = 0; width < ARRAY_SIZE(*x86_registers); width++) {
			const char *name = x86_registers[row][width], *rest = *at;

			if (!name || !take(&rest, "%") || !take(&rest, name) ||
			    isalnum((unsigned char)*rest))
				continue;
			*number = row;
			*shift = width == X86_SECOND_BYTE ? 8 : 0;
			*at = rest;
			return true;
		}
	}
	return false;
}

/* Sets distance to that from the probe to the symbol. A name that two symbols have is refused. */
static bool take_symbol(const char **at, const struct usdt_site *site, __s64 *distance)
{
	size_t length = strspn(*at, SYMBOL_CHARACTERS);
	const struct symbol *found = NULL;

	if (!length || !site->symbols)
		return false;
	vec_for_each(symbol, &site->symbols->symbols) {
		if (strncmp(symbol->name, *at, length) != 0 || symbol->name[length])
			continue;
		if (found && found->address != symbol->address)
			return false;
		found = symbol;
	}
	if (!found)
		return false;
	*distance = (__s64)(found->address - site->address);
	*at += length;
	return true;
}

/* What follows the bracket in "(%base,%index,scale)", where each part can be left out. */
static bool take_x86_address(const char **at, struct usdt_argument *argument)
{
	__s64 scale = 1;
	__u8 shift;

	take_x86_register(at, &argument->base, &shift);
	if (take(at, ",") && !take_x86_register(at, &argument->index, &shift))
		return false;
	if (take(at, ",") && !take_number(at, &scale))
		return false;
	if (scale != 1 && scale != 2 && scale != 4 && scale != 8)
		return false;
	argument->index_shift = __builtin_ctz(scale);
	return take(at, ")");
}

/* Such as "$5", "%edi", "-8(%rbp)", "(%rax,%rdx,8)", "counter(%rip)" or "8+table(%rip)". */
static bool take_x86_operand(const char **at, const struct usdt_site *site,
			     struct usdt_argument *argument)
{
	__s64 distance = 0, addend = 0;
	bool has_symbol;

	argument->kind = USDT_VALUE;
	if (take(at, "$"))
		return take_number(at, &argument->offset);
	if (take_x86_register(at, &argument->base, &argument->base_shift))
		return true;
	argument->kind = USDT_MEMORY;
	if (take_number(at, &argument->offset))
		take(at, "+");
	has_symbol = take_symbol(at, site, &distance);
	take_number(at, &addend);
	argument->offset = (__s64)((__u64)argument->offset + distance + addend);
	if (take(at, "(") && !take_x86_address(at, argument))
		return false;
	if (!has_symbol)
		return argument->base != X86_IP;
	/*
	 * With or without %rip, the symbol is found by its distance from the probe, whose address
	 * is in that register.
	 */
	if (argument->base != X86_IP && argument->base != USDT_NO_REGISTER) {
		if (argument->index != USDT_NO_REGISTER)
			return false;
		argument->index = argument->base;
	}
	argument->base = X86_IP;
	return true;
}

static bool take_arm64_register(const char **at, __u8 *number)
{
	const char *rest = *at;
	__s64 parsed = ARM64_SP;

	if (take(at, "xzr") || take(at, "wzr"))
		return true;
	if (!take(&rest, "sp")) {
		if (!take(&rest, "x") && !take(&rest, "w"))
			return false;
		if (!take_number(&rest, &parsed) || parsed < 0 || parsed >= ARM64_SP)
			return false;
	}
	*number = parsed;
	*at = rest;
	return true;
}

static bool take_arm64_number(const char **at, __s64 *number)
{
	take(at, "#");
	return take_number(at, number);
}

/* Such as "5", "x0", "[sp, 16]" or "[x0, x1, lsl 3]". */
static bool take_arm64_operand(const char **at, struct usdt_argument *argument)
{
	__s64 shift = 0;

	argument->kind = take(at, "[") ? USDT_MEMORY : USDT_VALUE;
	if (argument->kind == USDT_VALUE)
		return take_arm64_register(at, &argument->base) ||
		       take_arm64_number(at, &argument->offset);
	if (!take_arm64_register(at, &argument->base))
		return false;
	if (take(at, ",") && !take_arm64_register(at, &argument->index) &&
	    !take_arm64_number(at, &argument->offset))
		return false;
	if (take(at, ",") && !(take(at, "lsl") && take_arm64_number(at, &shift)))
		return false;
	argument->index_shift = shift;
	return shift >= 0 && shift <= 3 && take(at, "]");
}

/* "SIZE@OPERAND". The size is negative for a signed number, and has an f after it for a float. */
static bool parse_argument(const char *at, const struct usdt_site *site,
			   struct usdt_argument *argument)
{
	__s64 size = sizeof(uint64_t);
	bool taken;

	if (strchr(at, '@') && !(take_number(&at, &size) && take(&at, "@")))
		return false;
	if (size < -8 || size > 8 || __builtin_popcount(llabs(size)) != 1)
		return false;
	*argument = (struct usdt_argument){ .size = llabs(size),
					    .is_signed = size < 0,
					    .base = USDT_NO_REGISTER,
					    .index = USDT_NO_REGISTER };
	if (site->is_arm64)
		taken = take_arm64_operand(&at, argument);
	else
		taken = take_x86_operand(&at, site, argument);
	return taken && !*at;
}

/* Spaces part the arguments, but for those within brackets. */
static size_t argument_length(const char *text)
{
	size_t length = 0;

	for (bool inside = false; text[length] && (inside || text[length] != ' '); length++) {
		if (strchr("[]()", text[length]))
			inside = strchr("[(", text[length]);
	}
	return length;
}

void usdt_parse_arguments(const char *text, const struct usdt_site *site,
			  struct usdt_arguments *arguments)
{
	*arguments = (struct usdt_arguments){};
	while (*(text += strspn(text, " ")) && arguments->count < USDT_ARGUMENTS_MAX) {
		struct usdt_argument *argument = &arguments->items[arguments->count++];
		size_t length = argument_length(text);
		char operand[OPERAND_SIZE];

		snprintf(operand, sizeof(operand), "%.*s", (int)length, text);
		if (length >= sizeof(operand) || !parse_argument(operand, site, argument))
			*argument = (struct usdt_argument){ .kind = USDT_UNREADABLE };
		text += length;
	}
}
