#include <string.h>

#include "tests/unit/fixture.h"

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/uprobe/resolve.h"
#include "util/uprobe/x86/instruction.h"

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
	guarded(x86_decoder_destroy) struct x86_decoder *decoder = NULL;
	struct instruction got;

	assert_int_equal(x86_decoder_create(&decoder), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const uint8_t *code = (const uint8_t *)cases[i].code;

		assert_false(x86_decode(decoder, code, cases[i].size - 1, 0x1000, &got));
		if (!x86_decode(decoder, code, cases[i].size + 1, 0x1000, &got) ||
		    got.size != cases[i].size || got.flow != cases[i].flow ||
		    got.probeable != cases[i].probeable)
			fail_msg("instruction %zu", i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_shape_gets_its_sites),
		cmocka_unit_test(data_in_code_gets_no_site),
		cmocka_unit_test(what_is_unsafe_is_refused),
		cmocka_unit_test(a_glob_skips_what_is_unsafe_and_repeats_nothing),
		cmocka_unit_test(lengths_and_what_a_uprobe_can_sit_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
