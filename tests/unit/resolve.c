#include <string.h>

#include "tests/unit/fixture.h"

#include "util/base/error.h"
#include "util/symbols/kallsyms.h"
#include "util/probe/catalog.h"
#include "util/probe/resolve.h"
#include "util/uprobe/libraries.h"
#include "util/uprobe/resolve.h"

/* The m_show at 0x1100 is not traceable, which only its place among the others shows. */
static const char symbols[] =
	"1000 T vfs_read\n1040 t vfs_read.cold\n1080 T native_sched_clock\n"
	"1100 t m_show\n1180 T vfs_write\n1200 t m_show\n1280 T vfs_hidden\n"
	"1300 t __do_sys_getppid\n1300 T __x64_sys_getppid\n"
	"1380 t ep_item_poll.isra.0\n1400 t vfs_statfs.part.0\n1480 T vfs_statfs\n"
	"1500 t m_show\n1580 T __rcu_read_lock\n1600 T do_exit\n"
	"2000 T _sinittext\n2040 T vfs_caches_init\n2100 T _einittext\n"
	"9100 t m_show\t[dm_crypt]\n9000 t crypt_map\t[dm_crypt]\n";
static const char traceable[] = "vfs_read\n__ftrace_invalid_address___64\nvfs_write\nm_show\n"
				"__do_sys_getppid\nep_item_poll.isra.0\nvfs_statfs.part.0\n"
				"vfs_statfs\nm_show\n__rcu_read_lock\ndo_exit\n"
				"crypt_map [dm_crypt]\nm_show [dm_crypt]\n";

static struct symtab *table;
static struct catalog catalog;
static struct probe_set set;

static int load(void **state __attribute__((unused)))
{
	int err = kallsyms_load(text_fixture(symbols).path, ALIAS_FIRST, &table);

	if (err)
		return err;
	return catalog_build(table, text_fixture(traceable).path, &catalog);
}

static int unload(void **state __attribute__((unused)))
{
	probe_set_clear(&set);
	catalog_clear(&catalog);
	symtab_destroy(table);
	return 0;
}

/* "SERIES=LINE,LINE ...", then " !SKIPPED"; or the error. */
static const char *resolved(char *first, char *second)
{
	static char text[512];
	char *end = text;

	probe_set_clear(&set);
	if (resolve_in_catalog(&catalog, (char *[]){ first, second }, second ? 2 : 1, 5, &set))
		return error_message();
	vec_for_each(probe, &set.probes) {
		end += sprintf(end, " %s", probe->name);
		vec_for_each(site, &probe->kernel_sites)
			end += sprintf(end, "%c%u", site == probe->kernel_sites.items ? '=' : ',',
				       site->filter_index);
	}
	vec_for_each(skipped, &set.skipped)
		end += sprintf(end, " !%s", skipped->name);
	return text + 1;
}

static const struct kernel_site *site(size_t index)
{
	return &set.probes.items[0].kernel_sites.items[index];
}

TEST(plain_names)
{
	assert_string_equal(resolved(" vfs_read\r\n", NULL), "vfs_read=1");
	assert_int_equal(site(0)->size, 0x40);
	assert_false(site(0)->duplicated || site(0)->clone || site(0)->no_fentry);
	assert_string_equal(resolved("vfs_read", "vfs_read"), "vfs_read=1");
}

TEST(duplicates_are_told_apart_by_order)
{
	assert_string_equal(resolved("m_show", NULL), "m_show=4,9,13 !m_show");
	assert_int_equal(site(0)->address, 0x1200);
	assert_int_equal(site(1)->address, 0x1500);
	assert_true(site(0)->duplicated);
	assert_string_equal(site(2)->module, "dm_crypt");
}

TEST(clones)
{
	assert_string_equal(resolved("ep_item_poll", NULL), "ep_item_poll=6");
	assert_true(site(0)->clone && !site(0)->split);
	assert_string_equal(resolved("vfs_statfs", NULL), "vfs_statfs=7,8");
	assert_true(site(0)->split && !site(1)->split);
	assert_string_equal(resolved("vfs_statfs.part.0", NULL), "vfs_statfs.part.0=7");
	assert_string_equal(resolved("*.isra.*", NULL), "ep_item_poll.isra.0=6");
}

TEST(aliases_count_once)
{
	assert_string_equal(resolved("__x64_sys_getppid", "*getppid"), "__x64_sys_getppid=5");
	assert_string_equal(site(0)->symbol, "__do_sys_getppid");
}

TEST(modules)
{
	assert_string_equal(resolved("m_show:mod:dm-crypt", NULL), "m_show=13");
	assert_string_equal(resolved("m_show [dm_crypt]", NULL), "m_show=13");
	assert_string_equal(resolved("m_show:mod:vmlinux", NULL), "m_show=4,9 !m_show");
	assert_string_equal(resolved(":mod:dm_*", NULL), "crypt_map=12 m_show=13");
	assert_string_equal(resolved("m_show:mod:dm-crypt", "m_show:mod:vmlinux"),
			    "m_show [dm_crypt]=13 m_show [vmlinux]=4,9 !m_show");
	assert_string_equal(resolved(":mod:dm_crypt", "m_show"),
			    "crypt_map=12 m_show [dm_crypt]=13 m_show=4,9 !m_show");
	assert_string_equal(resolved("m_show", "m_show:mod:dm_crypt"), "m_show=4,9,13 !m_show");
}

TEST(globs)
{
	assert_string_equal(resolved("vfs_*", "vfs_write"),
			    "vfs_read=1 vfs_write=3 vfs_statfs=7,8 !vfs_hidden");
	assert_true(set.probes.items[0].from_glob && !set.probes.items[1].from_glob);
	assert_string_equal(resolved("vfs_[[:lower:]]ea?", NULL), "vfs_read=1");
}

TEST(hazards)
{
	assert_string_equal(resolved("__rcu_*", NULL), "__rcu_read_lock=10");
	assert_true(site(0)->no_fentry && !site(0)->never_returns);
	assert_string_equal(resolved("do_exit", NULL), "do_exit=11");
	assert_true(site(0)->never_returns);
}

TEST(refusals_give_cause_and_remedy)
{
	static char *const cases[][2] = {
		{ "vfs_raed", "did you mean vfs_read?" },
		{ "VFS_READ", "did you mean vfs_read?" },
		{ "getppid", "did you mean __x64_sys_getppid?" },
		{ "ep_item_pol", "did you mean ep_item_poll?" },
		{ "list_empty", "inlined" },
		{ "native_sched_clock", "exists but is not traceable" },
		{ "vfs_caches_init", "ran at boot" },
		{ "native_*", "are not traceable" },
		{ "zz*", "no kernel function matches" },
		{ "crypt_map:mod:xfs",
		  "no loaded module 'xfs'; did you mean crypt_map:mod:dm_crypt?" },
		{ "vfs_read:mod:dm_crypt", "did you mean vfs_read?" },
		{ "vfs_read:mod:", "names no module" },
		{ "vfs_read,vfs_write", "repeat the option" },
		{ "vfs_read:traceoff", "not the name of a kernel function" },
		{ "vfs_[", "without its ']'" },
		{ "vfs_[]", "without its ']'" },
		{ " ", "empty" },
		{ "*", "the limit is 5" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!strstr(resolved(cases[i][0], NULL), cases[i][1]))
			fail_msg("%s: %s", cases[i][0], resolved(cases[i][0], NULL));
	}
}

TEST(user_specs_are_told_from_kernel_ones)
{
	assert_true(is_user_function("libc:malloc") && is_user_function("./a:b::mod::c"));
	assert_false(is_user_function("vfs_read") || is_user_function("ovl_*:mod:overlay") ||
		     is_user_function("vfs_[[:lower:]]*"));
}

TEST(libc_means_musl_too)
{
	assert_true(library_is_named("/lib/x86_64-linux-gnu/libc.so.6", "libc"));
	assert_true(library_is_named("/lib/ld-musl-x86_64.so.1", "libc"));
	assert_true(library_is_named("libc.musl-aarch64.so.1", "libc"));
	assert_false(library_is_named("/lib/ld-musl-x86_64.so.1", "libm"));
	assert_false(library_is_named("/lib/libcrypt.so.1", "libc"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_names),
		cmocka_unit_test(duplicates_are_told_apart_by_order),
		cmocka_unit_test(clones),
		cmocka_unit_test(aliases_count_once),
		cmocka_unit_test(modules),
		cmocka_unit_test(globs),
		cmocka_unit_test(hazards),
		cmocka_unit_test(refusals_give_cause_and_remedy),
		cmocka_unit_test(user_specs_are_told_from_kernel_ones),
		cmocka_unit_test(libc_means_musl_too),
	};

	return cmocka_run_group_tests(tests, load, unload);
}
