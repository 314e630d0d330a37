/*
 * The functions that the compiler inlined.
 *
 * An address leads through two sorted tables, of compilation units and of one unit's functions, to
 * a function's debugging information entry (DIE). libdw's dwarf_getscopes() would read the whole
 * unit for each address, and needs .debug_aranges, which clang leaves out.
 */
#include "util/symbols/elf_dwarf.h"

#include <dwarf.h>

#include "util/base/macros.h"
#include "util/base/map.h"
#include "util/symbols/elf_private.h"

/* Of DIEs within each other. */
#define NESTING_MAX 128

struct die_range {
	uint64_t start, end;
	Dwarf_Die die;
};

typedef VEC(struct die_range) die_ranges;

struct elf_inlines {
	die_ranges units;
	struct map functions; /* a die_ranges for each unit that was needed, by its offset */
};

static int add_ranges(die_ranges *ranges, Dwarf_Die *die)
{
	struct die_range range = { .die = *die };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0) {
		/* The linker leaves code that it discarded at 0. */
		if (range.start && range.start < range.end && vec_push(ranges, range))
			return -ENOMEM;
	}
	return 0;
}

static int by_start(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static int compare_with_range(const void *key, const void *item)
{
	const struct die_range *range = item;
	const uint64_t *address = key;

	return COMPARE_TO_RANGE(*address, range->start, range->end);
}

static Dwarf_Die *find_die(const die_ranges *ranges, uint64_t address)
{
	struct die_range *range;

	if (!ranges || !ranges->count)
		return NULL;
	range = bsearch(&address, ranges->items, ranges->count, sizeof(*range), compare_with_range);
	return range ? &range->die : NULL;
}

static struct elf_inlines *read_units(Dwarf *dwarf)
{
	struct elf_inlines *inlines = calloc(1, sizeof(*inlines));
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!inlines)
		return NULL;
	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
		if (die.addr && add_ranges(&inlines->units, &die))
			break;
	}
	vec_sort(&inlines->units, by_start);
	return inlines;
}

/* Functions lie within namespaces, and a lambda's within a type within a function. */
static int add_functions(die_ranges *functions, Dwarf_Die *parent, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting == NESTING_MAX || dwarf_child(parent, &die))
		return 0;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram && add_ranges(functions, &die))
			return -ENOMEM;
		if (add_functions(functions, &die, nesting + 1))
			return -ENOMEM;
	} while (dwarf_siblingof(&die, &die) == 0);
	return 0;
}

static void destroy_ranges(void *item)
{
	die_ranges *ranges = item;

	vec_free(ranges);
	free(ranges);
}

static const die_ranges *functions_of(struct elf_inlines *inlines, Dwarf_Die *unit)
{
	die_ranges *functions = map_get(&inlines->functions, dwarf_dieoffset(unit));

	if (functions)
		return functions;
	functions = calloc(1, sizeof(*functions));
	if (!functions)
		return NULL;
	if (add_functions(functions, unit, 0) ||
	    map_put(&inlines->functions, dwarf_dieoffset(unit), functions)) {
		destroy_ranges(functions);
		return NULL;
	}
	vec_sort(functions, by_start);
	return functions;
}

/* Replaces scope by the block or inlined call in it that holds address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	if (dwarf_child(scope, scope))
		return false;
	do {
		int tag = dwarf_tag(scope);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(scope, address) > 0)
			return true;
	} while (dwarf_siblingof(scope, scope) == 0);
	return false;
}

/* A mangled name has the namespace and class. Any other linkage name is an internal alias. */
static const char *name_of(Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));

	if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
		return name;
	return dwarf_diename(call);
}

static size_t list_calls(Dwarf_Die scope, uint64_t address, const char *names[INLINES_MAX])
{
	const char *outermost_first[NESTING_MAX];
	size_t found = 0, count = 0;

	for (size_t nesting = 0; nesting < NESTING_MAX && enter_scope(&scope, address); nesting++) {
		const char *name =
			dwarf_tag(&scope) == DW_TAG_inlined_subroutine ? name_of(&scope) : NULL;

		if (name)
			outermost_first[found++] = name;
	}
	while (found && count < INLINES_MAX)
		names[count++] = outermost_first[--found];
	return count;
}

size_t elf_inlines_at(struct elf_file *file, uint64_t offset, const char *names[INLINES_MAX])
{
	Dwarf_Die *unit, *function;
	uint64_t address;

	if (!file->inlines)
		file->inlines = read_units(elf_file_dwarf(file));
	if (!file->inlines || !elf_file_address_of(file, offset, &address))
		return 0;
	unit = find_die(&file->inlines->units, address);
	function = unit ? find_die(functions_of(file->inlines, unit), address) : NULL;
	return function ? list_calls(*function, address, names) : 0;
}

void elf_inlines_destroy(struct elf_inlines *inlines)
{
	if (!inlines)
		return;
	map_clear(&inlines->functions, destroy_ranges);
	vec_free(&inlines->units);
	free(inlines);
}
