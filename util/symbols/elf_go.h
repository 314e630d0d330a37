/* The functions of a Go program, from the table that its runtime needs and stripping leaves. */
#pragma once

#include "util/symbols/elf_file.h"

struct go_function {
	uint64_t start, end;
	const char *name; /* lives as long as the file */
	uint64_t recovery; /* where it goes on after a panic is recovered; or 0 */
	bool is_wrapper; /* the compiler made it, to call another that may have the same name */
	bool may_pass_on_stack; /* its arguments and results: it is assembly, or before Go 1.18 */
};

typedef VEC(struct go_function) go_functions;

/* Fills an empty list, by address. It stays empty unless Go 1.16 or later built the file. */
int elf_read_go_functions(const struct elf_file *file, go_functions *functions);

/* The function that holds address, or the first of that name; or NULL. */
const struct go_function *go_function_at(const go_functions *functions, uint64_t address);
const struct go_function *go_function_named(const go_functions *functions, const char *name);

/* Adds their names to a table that is still to be sorted. */
int elf_add_go_symbols(struct elf_file *file, struct symtab *table);
