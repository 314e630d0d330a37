/* Looks up symbols and code in a binary, which is opened on first use. */
#include "util/perf/machine/binary_private.h"

#include <string.h>

#include "util/base/text.h"

/* A module's mapping reaches past its code, so the symbol there may be another module's. */
static bool is_of_module(const struct symbol *symbol, const struct binary *module)
{
	const char *name = module->name + 1;

	return symbol->module && text_starts_with(name, symbol->module) &&
	       strcmp(name + strlen(symbol->module), "]") == 0;
}

static const struct symbol *find_in(const struct symtab *table, uint64_t address)
{
	return table ? symtab_find(table, address) : NULL;
}

/* Also turns *place from an offset into an address of the kind that the symbols have. */
static int find_symbol(struct binary *binary, uint64_t *place, const struct symbol **symbol)
{
	struct lazy_kallsyms *kallsyms = binary->cached_kallsyms ?: binary->owner->kallsyms;

	*place += binary->shift;
	if (binary->elf && elf_file_address_of(binary->elf, *place, place))
		*symbol = find_in(elf_file_symbols(binary->elf), *place);
	else if (binary->jit_map)
		*symbol = jit_map_find(binary->jit_map, *place);
	else if (binary->stored_symbols)
		*symbol = find_in(binary->stored_symbols, *place);
	else if (binary->identity.kind == BINARY_KERNEL)
		return lazy_kallsyms_find(kallsyms, *place, symbol);
	else if (binary->identity.kind == BINARY_MODULE)
		return lazy_kallsyms_find_loaded(kallsyms, *place, symbol);
	return 0;
}

static const char *name_of(struct binary *binary, const struct symbol *symbol)
{
	const char *name = map_get(&binary->names, (uintptr_t)symbol);
	autofree char *readable = NULL;

	if (name)
		return name;
	readable = demangle(symbol->name, false);
	name = intern(&binary->owner->recording->strings, readable ?: symbol->name);
	if (!name || map_put(&binary->names, (uintptr_t)symbol, (void *)name))
		return NULL;
	return name;
}

int binary_locate(struct binary *binary, uint64_t offset, struct location *location)
{
	const struct symbol *symbol = NULL;
	uint64_t address = offset;
	int err;

	*location = (struct location){ .dso = binary->name, .address = offset };
	if (binary->identity.kind == BINARY_KSYMBOL) {
		*location = (struct location){ binary->name, binary->name, .within = offset };
		return 0;
	}
	binary->sampled = true;
	binary_open(binary);
	err = binary->problem ? 0 : find_symbol(binary, &address, &symbol);
	if (err)
		return err;
	if (!symbol || (binary->identity.kind == BINARY_MODULE && !is_of_module(symbol, binary)))
		return 0;
	location->sym = name_of(binary, symbol);
	location->address = symbol->address;
	location->within = address - symbol->address;
	return location->sym ? 0 : -ENOMEM;
}

const uint8_t *binary_contents(struct binary *binary, size_t *size)
{
	if (binary->identity.kind != BINARY_FILE && binary->identity.kind != BINARY_VDSO)
		return NULL;
	binary_open(binary);
	if (binary->elf)
		return elf_file_contents(binary->elf, size);
	*size = binary->image_size;
	return binary->image;
}
