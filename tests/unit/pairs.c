/* The operands of USDT notes, the names of system calls, and which pairs are refused. */
#include "tests/unit/unit.h"

#include <string.h>

#include "util/base/error.h"
#include "util/pairs/resolve.h"
#include "util/pairs/syscall_names.h"
#include "util/pairs/usdt_arguments.h"

#define NONE USDT_NO_REGISTER
#define PROBE_ADDRESS 0x1000

/* Words of x86's struct pt_regs. */
enum {
	R8 = 9,
	AX = 10,
	DX = 12,
	DI = 14,
	BP = 4,
	IP = 16,
	SP = 19
};

struct example {
	const char *text;
	struct usdt_argument argument;
};

static void check(const struct usdt_site *site, const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		struct usdt_arguments arguments;
		char text[128];

		/* Its neighbours must come out right whatever it is. */
		snprintf(text, sizeof(text), "1@x %s 2@y", example->text);
		usdt_parse_arguments(text, site, &arguments);
		if (arguments.count != 3 ||
		    memcmp(&arguments.items[1], &example->argument,
			   offsetof(struct usdt_argument, index_shift) + 1) != 0)
			fail_msg("%s is misread", example->text);
	}
}

TEST(x86_operands)
{
	static const struct example examples[] = {
		{ "-4@%edi", { 0, USDT_VALUE, 4, true, DI, 0, NONE } },
		{ "8@%r8", { 0, USDT_VALUE, 8, false, R8, 0, NONE } },
		{ "2@%r8w", { 0, USDT_VALUE, 2, false, R8, 0, NONE } },
		{ "1@%ah", { 0, USDT_VALUE, 1, false, AX, 8, NONE } },
		{ "%rax", { 0, USDT_VALUE, 8, false, AX, 0, NONE } },
		{ "-4@$-5", { -5, USDT_VALUE, 4, true, NONE, 0, NONE } },
		{ "8@-24(%rbp)", { -24, USDT_MEMORY, 8, false, BP, 0, NONE } },
		{ "8@(%rsp)", { 0, USDT_MEMORY, 8, false, SP, 0, NONE } },
		{ "-2@6(%rax,%rdx,8)", { 6, USDT_MEMORY, 2, true, AX, 0, DX, 3 } },
		{ "4@0x10(,%rdx,4)", { 16, USDT_MEMORY, 4, false, NONE, 0, DX, 2 } },
		{ "-4@stock(%rip)", { 0x3000, USDT_MEMORY, 4, true, IP, 0, NONE } },
		{ "4@8+stock(%rip)", { 0x3008, USDT_MEMORY, 4, false, IP, 0, NONE } },
		{ "4@stock+8(%rip)", { 0x3008, USDT_MEMORY, 4, false, IP, 0, NONE } },
		{ "4@stock(,%rax,4)", { 0x3000, USDT_MEMORY, 4, false, IP, 0, AX, 2 } },
		{ "4@stoc(%rip)" },
		{ "4@twice(%rip)" },
		{ "4@8(%rip)" },
		{ "8f@%xmm0" },
		{ "8@%xmm0" },
		{ "3@%rax" },
		{ "16@%rax" },
		{ "8@%fs:16" },
		{ "8@(%rax,%rdx,3)" },
	};
	guarded(symtab_destroy) struct symtab *symbols = symtab_create();

	assert_int_equal(symtab_add(symbols, &(struct symbol){ 0x4000, 16, "stock" }), 0);
	assert_int_equal(symtab_add(symbols, &(struct symbol){ 0x5000, 4, "twice" }), 0);
	assert_int_equal(symtab_add(symbols, &(struct symbol){ 0x6000, 4, "twice" }), 0);
	check(&(struct usdt_site){ false, PROBE_ADDRESS, symbols }, examples, ARRAY_SIZE(examples));
}

TEST(arm64_operands)
{
	static const struct example examples[] = {
		{ "-4@x19", { 0, USDT_VALUE, 4, true, 19, 0, NONE } },
		{ "8@sp", { 0, USDT_VALUE, 8, false, 31, 0, NONE } },
		{ "8@xzr", { 0, USDT_VALUE, 8, false, NONE, 0, NONE } },
		{ "-4@-9", { -9, USDT_VALUE, 4, true, NONE, 0, NONE } },
		{ "8@[x1]", { 0, USDT_MEMORY, 8, false, 1, 0, NONE } },
		{ "-1@[sp, 76]", { 76, USDT_MEMORY, 1, true, 31, 0, NONE } },
		{ "8@[x29, #-8]", { -8, USDT_MEMORY, 8, false, 29, 0, NONE } },
		{ "8@[x0, x2, lsl 3]", { 0, USDT_MEMORY, 8, false, 0, 0, 2, 3 } },
		{ "4@[x0, w2, sxtw 2]" },
		{ "4@[x0, #:lo12:stock]" },
		{ "8@x31" },
		{ "8@d0" },
	};

	check(&(struct usdt_site){ true, PROBE_ADDRESS }, examples, ARRAY_SIZE(examples));
}

/* The programs index the registers and size their reads by what comes out. */
TEST(any_text_gives_arguments_within_bounds)
{
	static const char *const pieces[] = { "8@",
					      "-4@",
					      "1@",
					      "@",
					      "%rax",
					      "%ah",
					      "x30",
					      "sp",
					      "(",
					      ")",
					      "[",
					      "]",
					      ",",
					      " ",
					      "$",
					      "-",
					      "+",
					      "8",
					      "99",
					      "#",
					      "lsl",
					      "%rip",
					      "9999999999999999999999" };
	uint64_t seed = 17;

	for (int round = 0; round < 20000; round++) {
		struct usdt_arguments arguments;
		char text[1024] = "", *end = text;

		for (uint64_t left = random_next(&seed) % 40; left; left--)
			end = stpcpy(end, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
		usdt_parse_arguments(text, &(struct usdt_site){ round % 2 }, &arguments);
		assert_true(arguments.count <= USDT_ARGUMENTS_MAX);
		for (size_t i = 0; i < arguments.count; i++) {
			const struct usdt_argument *argument = &arguments.items[i];

			assert_true(argument->kind == USDT_UNREADABLE || argument->size);
			assert_true(argument->size <= 8 && argument->index_shift <= 3);
			assert_true(argument->base <= 31 || argument->base == NONE);
			assert_true(argument->index <= 31 || argument->index == NONE);
		}
	}
}

TEST(pairs_across_tasks_are_refused)
{
	assert_int_equal(crossing_check("sched:sched_wakeup", "sched:sched_switch"), -EINVAL);
	assert_non_null(strstr(error_message(), "-e runqueue"));
	assert_int_equal(crossing_check("block:block_rq_issue", "block:block_rq_complete"),
			 -EINVAL);
	assert_non_null(strstr(error_message(), "-e block"));
	assert_int_equal(crossing_check("raw_syscalls:sys_enter", "sched:sched_switch"), 0);
	assert_int_equal(crossing_check("block:block_rq_complete", "block:block_rq_complete"), 0);
}

TEST(system_calls_are_named_in_32_bits_too)
{
	autofree char *known = syscall_name(syscall_id(SYSCALL_32_BIT, 132));
	autofree char *unknown = syscall_name(syscall_id(SYSCALL_NATIVE, 1000));

	assert_string_equal(known, "getpgid");
	assert_string_equal(unknown, "syscall_1000");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_operands),
		cmocka_unit_test(arm64_operands),
		cmocka_unit_test(any_text_gives_arguments_within_bounds),
		cmocka_unit_test(pairs_across_tasks_are_refused),
		cmocka_unit_test(system_calls_are_named_in_32_bits_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
