/* The kernel's functions, and which of them can be traced: kallsyms joined with ftrace's list. */
#pragma once

#include "util/symbols/symtab.h"
#include "util/probe/pattern.h"

struct catalog_entry {
	uint32_t filter_index; /* the line of ftrace's list for this address; 0 if it has none */
	bool duplicated; /* another symbol has the same name */
};

struct catalog {
	const struct symtab *table;
	struct catalog_entry *entries; /* one for each symbol of the table */
	uint64_t boot_start, boot_end; /* the code that was freed once the kernel was up */
};

/* The running kernel's, which the first call reads for the whole process. */
int catalog_shared(const struct catalog **catalog);

/* Whether catalog_shared() has nothing more to read. */
bool catalog_is_read(void);

/* From a table under ALIAS_FIRST, and a copy of available_filter_functions. */
int catalog_build(const struct symtab *table, const char *list_path, struct catalog *catalog);
void catalog_clear(struct catalog *catalog);

static inline const struct catalog_entry *catalog_entry(const struct catalog *catalog,
							const struct symbol *symbol)
{
	return &catalog->entries[symbol - catalog->table->symbols.items];
}

static inline bool catalog_was_freed(const struct catalog *catalog, const struct symbol *symbol)
{
	return symbol->address >= catalog->boot_start && symbol->address <= catalog->boot_end;
}

/* Records why the pattern matches nothing that can be traced, with near names. Always fails. */
int catalog_explain(const struct catalog *catalog, const struct kernel_pattern *pattern);

/*
 * Passes visit each traceable symbol that the pattern matches, and fails if there is none. It works
 * where addresses are hidden too, though without aliases. The strings last until visit returns.
 */
int catalog_list(const struct kernel_pattern *pattern, symbol_visitor *visit, void *context);

/* ftrace's list of the functions that can be traced. Its lines are "NAME" or "NAME [MODULE]". */
#define FILTER_LIST "available_filter_functions"

/* Cuts a line up, and points the symbol's name and module into it. */
void filter_list_parse(char *line, struct symbol *symbol);

/* Each symbol has just a name, a module, and its line number as its order. */
int filter_list_scan(const char *path, symbol_visitor *visit, void *context);
