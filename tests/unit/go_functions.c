/* The table of functions in a Go program. */
#include <string.h>

#include "tests/unit/fixture.h"

#include "util/base/text.h"
#include "util/symbols/elf_go.h"

#define HEADER_BYTES 72

/* The names and the bounds from .gopclntab are those that the linker put in .symtab. */
TEST(go_functions_are_those_of_the_symbols)
{
	guarded(elf_file_close) struct elf_file *file = NULL;
	go_functions functions = {};
	const struct go_function *survive;

	assert_int_equal(elf_file_open(NULL, built_fixture("go/with_c").path, &file), 0);
	assert_int_equal(elf_read_go_functions(file, &functions), 0);
	assert_true(functions.count > 1000);
	vec_for_each(function, &functions) {
		const struct symbol *symbol = symtab_find(elf_file_symbols(file), function->start);

		if (text_starts_with(function->name, "main.") && !strchr(function->name, '['))
			assert_true(symbol->address == function->start &&
				    text_starts_with(symbol->name, function->name));
	}
	survive = go_function_named(&functions, "main.survive");
	assert_in_range(survive->recovery, survive->start + 1, survive->end - 1);
	assert_ptr_equal(go_function_at(&functions, survive->end - 1), survive);
	assert_null(go_function_at(&functions,
				   symtab_find_name(elf_file_symbols(file), "fromGo")->address));
	vec_free(&functions);
}

static void assert_sound(const uint8_t *image, size_t size)
{
	guarded(elf_file_close) struct elf_file *file = NULL;
	go_functions functions = {};
	uint64_t last_end = 0;

	assert_int_equal(elf_file_from_memory("damaged", image, size, &file), 0);
	assert_int_equal(elf_read_go_functions(file, &functions), 0);
	vec_for_each(function, &functions) {
		assert_true(last_end <= function->start && function->start < function->end);
		assert_true(!function->recovery || function->recovery < function->end);
		assert_in_range(strlen(function->name), 1, size);
		last_end = function->end;
	}
	vec_free(&functions);
}

TEST(a_damaged_table_gives_only_sound_functions)
{
	guarded(elf_file_close) struct elf_file *file = NULL;
	autofree uint8_t *copy = NULL;
	uint64_t seed = 1, address, offset;
	const uint8_t *whole;
	size_t size, table_size;

	assert_int_equal(elf_file_open(NULL, built_fixture("go/with_c").path, &file), 0);
	whole = elf_file_contents(file, &size);
	assert_non_null(elf_file_section_bytes(file, ".gopclntab", &address, &table_size));
	assert_true(elf_file_offset_of(file, address, &offset));
	copy = malloc(size);
	assert_non_null(copy);
	for (int round = 0; round < 100; round++) {
		memcpy(copy, whole, size);
		if (round % 2)
			copy[offset + random_next(&seed) % HEADER_BYTES] = random_next(&seed);
		for (int i = 0; i < 1000; i++)
			copy[offset + random_next(&seed) % table_size] = random_next(&seed);
		assert_sound(copy, size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(go_functions_are_those_of_the_symbols),
		cmocka_unit_test(a_damaged_table_gives_only_sound_functions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
