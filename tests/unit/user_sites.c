#include <elf.h>
#include <string.h>

#include "tests/unit/fixture.h"

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/uprobe/resolve.h"
#include "util/uprobe/instruction.h"

#define CODE(bytes) bytes, sizeof(bytes) - 1

/* A letter for each site's role, in the order of the file, and a capital if it is in another. */
static const char *roles(const char *function)
{
	static char text[64];
	autofree char *spec =
		text_format("%s:%s", built_fixture("workloads/user_calls").path, function);
	scoped(probe_set_clear) struct probe_set set = {};
	char *end = text;

	if (resolve_user_function(spec, &(struct tasks){}, &set))
		return error_message();
	vec_for_each(site, &set.probes.items[0].user_sites)
		*end++ = (site->path ? "ERJCS" : "erjcs")[site->role];
	*end = '\0';
	return text;
}

TEST(each_shape_gets_its_sites)
{
	assert_string_equal(roles("timed_empty"), "er");
	assert_string_equal(roles("timed_cold"), "err");
	assert_string_equal(roles("timed_table"), "err");
	assert_string_equal(roles("timed_loop"), "ejr");
	assert_string_equal(roles("timed_split"), "ejcrer");
	assert_string_equal(roles("timed_import"), "eR");
	assert_string_equal(roles("vector_first"), "er");
	assert_non_null(strchr(roles("timed_pointer"), 's'));
}

/* How far the entry's uprobe lies before the function's last. */
static uint64_t entry_to_end(const char *function)
{
	autofree char *spec =
		text_format("%s:%s", built_fixture("workloads/user_calls").path, function);
	scoped(probe_set_clear) struct probe_set set = {};
	const struct probe *probe;

	assert_int_equal(resolve_user_function(spec, &(struct tasks){}, &set), 0);
	probe = set.probes.items;
	assert_int_equal(probe->user_sites.items[0].role, USER_ENTRY);
	return probe->user_sites.items[probe->user_sites.count - 1].offset -
	       probe->user_sites.items[0].offset;
}

TEST(an_entry_moves_to_a_cheaper_instruction_only_if_that_is_safe)
{
	bool is_x86 = NATIVE_INSTRUCTIONS->machine == EM_X86_64;

	assert_int_equal(entry_to_end("cheap_prologue"), is_x86 ? 2 : 8);
	assert_int_equal(entry_to_end("cheap_leaf"), 0);
	assert_int_equal(entry_to_end("spoils_argument"), is_x86 ? 5 : 8);
	assert_int_equal(entry_to_end("timed_entered"), is_x86 ? 8 : 12);
}

static bool loses_arguments(const char *function)
{
	autofree char *spec =
		text_format("%s:%s", built_fixture("workloads/user_calls").path, function);
	scoped(probe_set_clear) struct probe_set set = {};

	assert_int_equal(resolve_user_function(spec, &(struct tasks){}, &set), 0);
	return set.probes.items[0].loses_arguments;
}

TEST(an_argument_that_is_overwritten_before_the_uprobe_is_known)
{
	assert_true(loses_arguments("loses_argument"));
	assert_false(loses_arguments("timed_locked"));
	assert_false(loses_arguments("spoils_argument"));
}

TEST(data_in_code_gets_no_site)
{
	assert_string_equal(roles("data_inside"), "er");
	assert_string_equal(roles("data_beside_table"), "er");
}

TEST(what_is_unsafe_is_refused)
{
	assert_non_null(strstr(roles("unsafe_entry"), "first instructions"));
	assert_non_null(strstr(roles("unsafe_exit"), "through a pointer"));
	assert_non_null(strstr(roles("unsafe_*"), "cannot time anything"));
}

TEST(a_glob_skips_what_is_unsafe_and_repeats_nothing)
{
	struct fixture program = built_fixture("workloads/user_calls");
	autofree char *glob = text_format("%s:*_e[mx]*", program.path);
	autofree char *name = text_format("%s:timed_empty", program.path);
	scoped(probe_set_clear) struct probe_set set = {};

	assert_int_equal(resolve_user_function(glob, &(struct tasks){}, &set), 0);
	assert_int_equal(resolve_user_function(name, &(struct tasks){}, &set), 0);
	assert_int_equal(set.probes.count, 1);
	assert_false(set.probes.items[0].from_glob);
	assert_int_equal(set.skipped.count, 1);
	assert_true(text_ends_with(set.skipped.items[0].name, ":unsafe_exit"));
}

TEST(lengths_and_what_a_uprobe_can_sit_on)
{
	static const struct {
		const char *code;
		size_t size;
		enum flow flow;
		bool probeable;
	} cases[] = {
		{ CODE("\xf3\x0f\x1e\xfa"), FLOW_NEXT, true }, /* endbr64 */
		{ CODE("\xf3\xc3"), FLOW_RETURN, true },
		{ CODE("\xf2\xff\x25\x01\x02\x03\x04"), FLOW_INDIRECT, true }, /* bnd jmp */
		{ CODE("\x3e\xff\xe0"), FLOW_INDIRECT, false }, /* notrack jmp */
		{ CODE("\xe3\x10"), FLOW_BRANCH, true }, /* jrcxz */
		{ CODE("\xf0\xff\x07"), FLOW_NEXT, false }, /* lock incl */
		{ CODE("\x49\x90"), FLOW_NEXT, false }, /* xchg %rax, %r8 */
		{ CODE("\x0f\x0b"), FLOW_TRAP, false },
		{ CODE("\xc5\xf8\x77"), FLOW_NEXT, false }, /* vzeroupper */
		{ CODE("\xc5\xfd\x74\x4c\x24\x20"), FLOW_NEXT, false }, /* vpcmpeqb */
		{ CODE("\xc5\xf9\x70\xc0\x01"), FLOW_NEXT, false }, /* vpshufd */
		{ CODE("\xc4\xe2\x7d\x78\x05\x01\x02\x03\x04"), FLOW_NEXT,
		  false }, /* vpbroadcastb */
		{ CODE("\x62\xf3\x7d\x40\x3f\x4f\x01\x04"), FLOW_NEXT, false }, /* vpcmpneqb */
	};
	struct instruction got;

	assert_int_equal(instructions_prepare(&x86_instructions), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct code_bytes code = { (const uint8_t *)cases[i].code, cases[i].size - 1,
					   0x1000 };

		assert_false(x86_instructions.decode(&code, &got));
		code.size += 2;
		if (!x86_instructions.decode(&code, &got) || got.size != cases[i].size ||
		    got.flow != cases[i].flow || got.probeable != cases[i].probeable)
			fail_msg("instruction %zu", i);
	}
}

/* Decodes the last of the words, which lies at 0x10000. */
static struct instruction arm64(const uint32_t *words, size_t count)
{
	const struct code_bytes code = { (const uint8_t *)&words[count - 1], sizeof(*words),
					 0x10000, (count - 1) * sizeof(*words) };
	struct instruction got;

	assert_true(arm64_instructions.decode(&code, &got));
	return got;
}

#define ARM64(...) arm64((uint32_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint32_t[]){ __VA_ARGS__ })))

TEST(what_a_uprobe_can_sit_on_in_arm64)
{
	static const struct {
		uint32_t word;
		enum flow flow;
		bool probeable;
		enum entry_effect effect;
		uint64_t target;
	} cases[] = {
		{ 0xd65f03c0, FLOW_RETURN, true }, /* ret */
		{ 0xd65f0bff, FLOW_RETURN, false }, /* retaa */
		{ 0xd65f01e0, FLOW_INDIRECT, true }, /* ret x15 */
		{ 0xd63f0020, FLOW_CALL, true }, /* blr x1 */
		{ 0x97ffffff, FLOW_CALL, true, .target = 0xfffc }, /* bl */
		{ 0x14000002, FLOW_JUMP, true, .target = 0x10008 }, /* b */
		{ 0x54ffffc1, FLOW_BRANCH, true, .target = 0xfff8 }, /* b.ne */
		{ 0x3707ffe0, FLOW_BRANCH, true, .target = 0xfffc }, /* tbnz */
		{ 0xd4200000, FLOW_TRAP, false }, /* brk */
		{ 0xd4000001, FLOW_NEXT, false }, /* svc */
		{ 0xc85f7c01, FLOW_NEXT, false }, /* ldxr */
		{ 0xc8dffc01, FLOW_NEXT, true }, /* ldar */
		{ 0x58000041, FLOW_NEXT, false, SPARES_FRAME }, /* ldr x1, a literal */
		{ 0xd503233f, FLOW_NEXT, true }, /* paciasp */
		{ 0xd50323bf, FLOW_NEXT, false }, /* autiasp */
		{ 0xd503245f, FLOW_NEXT, true, SPARES_GO_ARGUMENTS }, /* bti c */
		{ 0xa9bf7bfd, FLOW_NEXT, true }, /* stp x29, x30, [sp, -16]! */
		{ 0xd10043ff, FLOW_NEXT, true }, /* sub sp, sp, 16 */
		{ 0xeb3063ff, FLOW_NEXT, true, SPARES_GO_ARGUMENTS }, /* cmp sp, x16 */
		{ 0xaa0003e9, FLOW_NEXT, true, SPARES_C_ARGUMENTS }, /* mov x9, x0 */
		{ 0x91000400, FLOW_NEXT, true, SPARES_FRAME }, /* add x0, x0, 1 */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct instruction got = ARM64(cases[i].word);

		if (got.flow != cases[i].flow || got.probeable != cases[i].probeable ||
		    got.effect != cases[i].effect || got.target != cases[i].target)
			fail_msg("instruction %#x", cases[i].word);
	}
	/* adrp x16, the next page; ldr x17, [x16, 16]; add x16, x16, 16; br x17 */
	assert_int_equal(ARM64(0xb0000010, 0xf9400a11, 0x91004210, 0xd61f0220).reference, 0x10010);
	/* adr x1; add x0, x1, w0, sxtb 2; br x0 */
	assert_true(ARM64(0x10000061, 0x8b208820, 0xd61f0000).indexes_table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_shape_gets_its_sites),
		cmocka_unit_test(an_entry_moves_to_a_cheaper_instruction_only_if_that_is_safe),
		cmocka_unit_test(an_argument_that_is_overwritten_before_the_uprobe_is_known),
		cmocka_unit_test(data_in_code_gets_no_site),
		cmocka_unit_test(what_is_unsafe_is_refused),
		cmocka_unit_test(a_glob_skips_what_is_unsafe_and_repeats_nothing),
		cmocka_unit_test(lengths_and_what_a_uprobe_can_sit_on),
		cmocka_unit_test(what_a_uprobe_can_sit_on_in_arm64),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
