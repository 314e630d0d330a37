/* The names that the source code gives to functions of Rust and Fortran. */
#include "util/symbols/elf_dwarf.h"

#include <dwarf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

#define DEPTH_MAX 64

struct name_scan {
	struct elf_file *file;
	const char *text;
	source_name_visitor *visit;
	void *context;
};

static bool has_source_names(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_Rust || language == DW_LANG_Fortran77 ||
	       language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
	       language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

static const char *symbol_of(const struct name_scan *scan, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(function, DW_AT_linkage_name, &attribute));
	const struct symtab *table = elf_file_symbols(scan->file);
	const struct symbol *symbol;
	Dwarf_Addr entry;

	if (name || !table || dwarf_entrypc(function, &entry))
		return name;
	symbol = symtab_find(table, entry);
	return symbol && symbol->address == entry ? symbol->name : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int scan_scope(const struct name_scan *scan, Dwarf_Die *scope, const char *prefix, int depth)
{
	Dwarf_Die child;
	int err = 0;

	if (depth == DEPTH_MAX || dwarf_child(scope, &child))
		return 0;
	do {
		const char *own = dwarf_diename(&child), *symbol = NULL;
		autofree char *name = NULL;

		if (!own || !strstr(scan->text, own))
			continue;
		name = text_format("%s%s%s", prefix, depth ? "::" : "", own);
		if (!name)
			return fail_nomem();
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			symbol = symbol_of(scan, &child);
		if (symbol)
			err = scan->visit(scan->context, name, symbol);
		if (!err)
			err = scan_scope(scan, &child, name, depth + 1);
	} while (!err && dwarf_siblingof(&child, &child) == 0);
	return err;
}

int elf_scan_source_names(struct elf_file *file, const char *text, source_name_visitor *visit,
			  void *context)
{
	const struct name_scan scan = { file, text, visit, context };
	Dwarf *dwarf = elf_file_dwarf(file);
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;
	int err = 0;

	while (!err && dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0) {
		if (has_source_names(&top))
			err = scan_scope(&scan, &top, "", 0);
	}
	return err;
}
