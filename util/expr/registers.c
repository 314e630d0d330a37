#include "util/expr/registers.h"

#include <stddef.h>
#include <sys/user.h>

/* A probe's registers begin as those that a debugger sees. */
#define AT(name) offsetof(struct user_regs_struct, name)

static struct value_location in_register(uint32_t offset)
{
	return (struct value_location){ LOCATION_SOURCE, offset };
}

#ifdef __x86_64__

/* At the entry: so far above what the stack pointer was before the call. */
static struct value_location location_in_callers_frame(int64_t offset)
{
	return (struct value_location){ LOCATION_INDIRECT, AT(rsp), offset + WORD_SIZE };
}

static struct value_location argument_register(unsigned int slot)
{
	static const uint32_t offsets[] = { AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9) };

	return in_register(offsets[slot]);
}

struct value_location location_of_go_argument(unsigned int slot)
{
	static const uint32_t offsets[] = { AT(rax), AT(rbx), AT(rcx), AT(rdi), AT(rsi), AT(r8) };

	return in_register(offsets[slot]);
}

struct value_location location_of_return_address(void)
{
	return (struct value_location){ LOCATION_INDIRECT, AT(rsp) };
}

struct value_location location_of_result(void)
{
	return in_register(AT(rax));
}

struct value_location location_of_instruction(void)
{
	return in_register(AT(rip));
}

bool location_of_register(unsigned int number, struct value_location *location)
{
	static const uint32_t offsets[] = { AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi),
					    AT(rbp), AT(rsp), AT(r8),  AT(r9),	AT(r10), AT(r11),
					    AT(r12), AT(r13), AT(r14), AT(r15) };

	if (number >= ARRAY_SIZE(offsets))
		return false;
	*location = in_register(offsets[number]);
	return true;
}

bool result_takes_register(const struct type *result)
{
	return result->kind == TYPE_STRUCT && result->size > 2 * WORD_SIZE;
}

#else

#define LINK_REGISTER 30

static struct value_location location_in_callers_frame(int64_t offset)
{
	return (struct value_location){ LOCATION_INDIRECT, AT(sp), offset };
}

static struct value_location argument_register(unsigned int slot)
{
	return in_register(AT(regs) + slot * WORD_SIZE);
}

struct value_location location_of_go_argument(unsigned int slot)
{
	return argument_register(slot);
}

struct value_location location_of_return_address(void)
{
	return argument_register(LINK_REGISTER);
}

struct value_location location_of_result(void)
{
	return argument_register(0);
}

struct value_location location_of_instruction(void)
{
	return in_register(AT(pc));
}

bool location_of_register(unsigned int number, struct value_location *location)
{
	*location = argument_register(number);
	return number <= LINK_REGISTER;
}

/* That address has a register of its own here. */
bool result_takes_register(const struct type *result __attribute__((unused)))
{
	return false;
}

#endif

struct value_location location_of_argument(unsigned int slot)
{
	if (slot < ARGUMENT_REGISTERS)
		return argument_register(slot);
	return location_in_callers_frame((int64_t)(slot - ARGUMENT_REGISTERS) * WORD_SIZE);
}
