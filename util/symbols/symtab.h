/* A table of symbols, sorted by address. Lookups change nothing, so threads may share one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/scope.h"
#include "util/base/vec.h"

struct symbol {
	uint64_t address;
	uint64_t size;
	const char *name; /* as in the file: not demangled */
	const char *module; /* in the kernel's table; else NULL. One pointer per module */
	uint32_t order; /* in which it was added */
	uint32_t outer; /* 1 + the index of a symbol that it lies within, or 0 */
	uint8_t binding; /* STB_* */
	uint8_t type; /* STT_* */
	bool old_version; /* NAME@VERSION, which a program linked today would not use */
};

/* For a scan, which stops at the first value that is not 0, and returns it. Nothing is kept. */
typedef int symbol_visitor(void *context, const struct symbol *symbol);

struct symtab {
	VEC(struct symbol) symbols; /* of several at one address, the preferred one comes first */
	VEC(char *) blocks; /* of text */
	size_t block_used;
};

/* Which of several names for one address is preferred. */
enum alias_rule {
	ALIAS_FIRST, /* the first that was added, as the kernel's %ps prints */
	ALIAS_PERF, /* as perf report shows */
};

/* These return NULL with the error recorded. */
struct symtab *symtab_create(void);

/* A copy of the first length bytes of text, which lives as long as the table. */
const char *symtab_keep(struct symtab *table, const char *text, size_t length);

/* Adds a copy of symbol, whose strings must outlive the table. symtab_sort must follow. */
int symtab_add(struct symtab *table, const struct symbol *symbol);

/* Sorts, and extends each symbol of size 0 to the next one. Symbols move. */
void symtab_sort(struct symtab *table, enum alias_rule rule);

void symtab_destroy(struct symtab *table);
DEFINE_GUARD(symtab_destroy, struct symtab *)

/* How many symbols start at or below address. */
size_t symtab_count_up_to(const struct symtab *table, uint64_t address);

/* The innermost symbol that covers address, or NULL. The same function gives the same pointer. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* The lowest symbol of that name, or NULL. It searches the whole table. */
const struct symbol *symtab_find_name(const struct symtab *table, const char *name);

/*
 * A C++ or Rust name as people write it, malloc'ed: "ns::f" as perf shows it, or "ns::f(int)" with
 * parameters. "@plt" is kept. NULL if the name is not mangled.
 */
char *demangle(const char *name, bool parameters);

/*
 * A symbol as the function's callers know it: demangled, and without a version or the prefix of
 * glibc's internal aliases. Malloc'ed; or NULL.
 */
char *frame_name(const char *symbol);
