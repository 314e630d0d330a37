#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/unit/fixture.h"

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/symbols/symtab.h"
#include "util/symbols/elf_file.h"
#include "util/symbols/kallsyms.h"
#include "util/symbols/kallsyms_lazy.h"
#include "util/sys/proc.h"

#define KERNEL_START UINT64_C(0xffffffff81000000)
#define MODULES_START UINT64_C(0xffffffffc0000000)

static const char *const layouts[] = { "symbols/plain.so", "symbols/ibt.so", "symbols/i386.so" };

static const char *name_at(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbol = symtab_find(table, address);

	return symbol ? symbol->name : "";
}

TEST(kallsyms_by_address_and_name)
{
	struct fixture file = text_fixture("0000000000001000 A per_cpu_thing\n"
					   "ffffffff81000000 t __do_sys_getppid\n"
					   "ffffffff81000000 T __x64_sys_getppid\r\n"
					   "not a symbol\n"
					   "ffffffff81000040 T last\n"
					   "ffffffffc0000200 t second\t[overlay]\n"
					   "ffffffffc0000100 t first\t[overlay]");
	guarded(symtab_destroy) struct symtab *kernel = NULL, *perf = NULL;

	assert_int_equal(kallsyms_load(file.path, ALIAS_FIRST, &kernel), 0);
	assert_int_equal(kallsyms_load(file.path, ALIAS_PERF, &perf), 0);
	assert_string_equal(name_at(kernel, 0xffffffff8100003f), "__do_sys_getppid");
	assert_string_equal(name_at(perf, 0xffffffff8100003f), "__x64_sys_getppid");
	assert_string_equal(name_at(kernel, 0xffffffff81000040), "last");
	assert_string_equal(name_at(kernel, 0xffffffffa0000000), "");
	assert_string_equal(name_at(kernel, 0x1000), "");
	assert_string_equal(name_at(kernel, 0xffffffffc00001ff), "first");
	assert_string_equal(symtab_find_name(kernel, "second")->module, "overlay");
	assert_int_equal(symtab_find_name(kernel, "__x64_sys_getppid")->size, 0x40);
}

TEST(kallsyms_without_addresses_is_refused)
{
	struct symtab *table;

	assert_int_equal(
		kallsyms_load(text_fixture("0000000000000000 T a\n").path, ALIAS_PERF, &table),
		-EPERM);
	assert_non_null(strstr(error_message(), "sudo"));
	assert_int_equal(kallsyms_load(text_fixture("hello\n").path, ALIAS_PERF, &table), -EINVAL);
}

/* Sorted as the kernel's, with aliases, lines that name no code, and then two modules. */
static char *random_kallsyms(uint64_t *seed, uint64_t *end)
{
	uint64_t address = KERNEL_START;
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "0000000000000000 A per_cpu\n%016lx T _stext\n", address);
	for (int i = 0; i < 5000; i++) {
		address += random_next(seed) % 3 * 16;
		fprintf(out, "%016lx %c %.*sname%d%s\n", address, "tTwWdr"[random_next(seed) % 6],
			(int)(random_next(seed) % 3), "__", i, i < 4500 ? "" : "\t[module]");
		if (i == 4499) {
			*end = address;
			address = MODULES_START;
		}
	}
	fclose(out);
	return text;
}

TEST(lazy_kallsyms_agrees_with_the_whole_table)
{
	uint64_t seed = 1, end = 0;
	autofree char *text = random_kallsyms(&seed, &end);
	struct fixture file = text_fixture(text);
	guarded(symtab_destroy) struct symtab *whole = NULL;
	struct lazy_kallsyms *lazy;
	const struct symbol *found;

	assert_int_equal(kallsyms_load(file.path, ALIAS_PERF, &whole), 0);
	assert_int_equal(lazy_kallsyms_open(file.path, &lazy), 0);
	assert_true(lazy_kallsyms_read_ahead(lazy, KERNEL_START + 20000));
	for (uint64_t address = KERNEL_START - 16; address < end + 64; address += 8) {
		assert_int_equal(lazy_kallsyms_find(lazy, address, &found), 0);
		assert_string_equal(found ? found->name : "", name_at(whole, address));
	}
	for (uint64_t address = MODULES_START; address < MODULES_START + 9000; address += 8) {
		assert_int_equal(lazy_kallsyms_find_loaded(lazy, address, &found), 0);
		assert_string_equal(found ? found->name : "", name_at(whole, address));
	}
	assert_int_equal(lazy_kallsyms_address_of(lazy, "_stext"), KERNEL_START);
	assert_int_equal(lazy_kallsyms_address_of(lazy, "stext"), 0);
	lazy_kallsyms_close(lazy);
}

TEST(lookups_find_the_innermost_symbol)
{
	guarded(symtab_destroy) struct symtab *table = symtab_create();
	uint64_t seed = 1;

	for (uint64_t i = 0; i < 300; i++) {
		struct symbol symbol = { i * 7 % 300 * 16, 1 + random_next(&seed) % 60, "f" };

		assert_int_equal(symtab_add(table, &symbol), 0);
	}
	symtab_sort(table, ALIAS_PERF);
	for (uint64_t address = 0; address < 5000; address++) {
		const struct symbol *expected = NULL;

		vec_for_each(symbol, &table->symbols) {
			if (address >= symbol->address && address < symbol->address + symbol->size)
				expected = symbol;
		}
		assert_ptr_equal(symtab_find(table, address), expected);
	}
}

/* The name of what the first direct call from a function to a PLT entry goes to. */
static const char *first_import(struct elf_file *file, const char *function)
{
	const struct symtab *table = elf_file_symbols(file);
	const struct symbol *symbol = symtab_find_name(table, function);
	size_t size;
	const uint8_t *code = elf_file_bytes_at(file, symbol->address, PF_X, &size);

	for (size_t at = 0; at + 5 <= symbol->size; at++) {
		const char *callee;
		int32_t distance;

		memcpy(&distance, code + at + 1, sizeof(distance));
		callee = name_at(table, symbol->address + at + 5 + distance);
		if (code[at] == 0xe8 && strstr(callee, "@plt"))
			return callee;
	}
	return "";
}

TEST(elf_symbols_in_each_layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		guarded(elf_file_close) struct elf_file *file = NULL;
		const struct symbol *alias;
		uint64_t offset;

		assert_int_equal(elf_file_open(NULL, built_fixture(layouts[i]).path, &file), 0);
		assert_string_equal(build_id_format(elf_file_build_id(file)).text,
				    "0123456789abcdef");
		alias = symtab_find_name(elf_file_symbols(file), "__underscored_name");
		assert_true(elf_file_offset_of(file, alias->address + 1, &offset));
		assert_string_equal(elf_file_symbol_at(file, offset)->name, "usual_name");
		assert_string_equal(first_import(file, "usual_name"), "imported@plt");
		assert_string_equal(first_import(file, "local_helper"), "also_imported@plt");
		assert_null(elf_file_symbol_at(file, UINT64_MAX));
	}
}

static int note_if_unprobed(void *context, const struct proc_mapping *mapping)
{
	if (text_ends_with(mapping->name, "/plain.so"))
		*(bool *)context = mapping->shared || mapping->prot & PROT_WRITE;
	return 0;
}

/* The kernel would plant the breakpoints of any tracer's uprobes in a read-only private mapping. */
TEST(elf_files_are_mapped_beyond_uprobes)
{
	guarded(elf_file_close) struct elf_file *file = NULL;
	bool unprobed = false;

	assert_int_equal(elf_file_open(NULL, built_fixture("symbols/plain.so").path, &file), 0);
	assert_int_equal(proc_scan_maps(getpid(), note_if_unprobed, &unprobed), 0);
	assert_true(unprobed);
}

TEST(what_is_not_elf_is_refused)
{
	struct elf_file *file;

	assert_int_equal(elf_file_open(NULL, "Makefile", &file), -ENOEXEC);
	assert_int_equal(elf_file_open(NULL, "tests", &file), -ENOEXEC);
	assert_int_equal(elf_file_open(NULL, text_fixture("").path, &file), -ENOEXEC);
	assert_int_equal(elf_file_open(NULL, "no such file", &file), -ENOENT);
}

TEST(damaged_elf_gives_only_sound_symbols)
{
	uint64_t seed = 2;
	size_t read = 0;

	for (size_t round = 0; round < 3000; round++) {
		guarded(elf_file_close) struct elf_file *file = NULL;
		autofree char *image = NULL;
		size_t size;

		assert_int_equal(file_read(built_fixture(layouts[round % 3]).path, &image, &size),
				 0);
		/* The headers and the tables are at both ends. */
		for (int i = 0; i < 12; i++) {
			size_t at = random_next(&seed) % 2000;

			image[i % 2 ? at : size - 1 - at] = (char)random_next(&seed);
		}
		if (elf_file_from_memory("damaged", image,
					 round % 10 ? size : random_next(&seed) % size, &file))
			continue;
		vec_for_each(symbol, &elf_file_symbols(file)->symbols) {
			assert_true(strlen(symbol->name) > 0);
			read++;
		}
	}
	assert_true(read > 10000);
}

TEST(build_ids_ignore_padding)
{
	struct build_id brief = { { 1, 2 }, 2 }, padded = { { 1, 2 }, 20 }, other = { { 1, 3 }, 2 };

	assert_true(build_id_equal(&brief, &padded));
	assert_false(build_id_equal(&brief, &other));
}

static void assert_demangles(const char *name, bool parameters, const char *expected)
{
	autofree char *text = demangle(name, parameters);

	assert_string_equal(text ?: "", expected);
}

TEST(demangling)
{
	assert_demangles("_ZN4shop3buyEi", false, "shop::buy");
	assert_demangles("_ZN4shop3buyEi", true, "shop::buy(int)");
	assert_demangles("_Znwm@plt", false, "operator new@plt");
	assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", false, "core::fmt::write");
	assert_demangles("main", false, "");
	assert_demangles("_Z", false, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kallsyms_by_address_and_name),
		cmocka_unit_test(kallsyms_without_addresses_is_refused),
		cmocka_unit_test(lazy_kallsyms_agrees_with_the_whole_table),
		cmocka_unit_test(lookups_find_the_innermost_symbol),
		cmocka_unit_test(elf_symbols_in_each_layout),
		cmocka_unit_test(elf_files_are_mapped_beyond_uprobes),
		cmocka_unit_test(what_is_not_elf_is_refused),
		cmocka_unit_test(damaged_elf_gives_only_sound_symbols),
		cmocka_unit_test(build_ids_ignore_padding),
		cmocka_unit_test(demangling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
