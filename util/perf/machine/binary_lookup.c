/* Looks up symbols and code in a binary, which is opened on first use. */
#include "util/perf/machine/binary.h"

#include <string.h>

#include "util/base/text.h"

/* A module's mapping reaches past its code, so the symbol there may be another module's. */
static bool is_of_module(const struct symbol *symbol, const struct binary *module)
{
	const char *name = module->name + 1;

	return symbol->module && text_starts_with(name, symbol->module) &&
	       strcmp(name + strlen(symbol->module), "]") == 0;
}

/* Turns *place from an offset into an address of the table that it returns. May give NULL. */
static const struct symtab *find_table(struct binary *binary, uint64_t *place)
{
	if (binary->problem)
		return NULL;
	if (binary->elf) {
		if (!elf_file_address_of(binary->elf, *place, place))
			return NULL;
		return elf_file_symbols(binary->elf);
	}
	if (binary->stored_symbols)
		return binary->stored_symbols;
	*place += binary->shift;
	if (binary->identity.kind >= BINARY_KERNEL)
		return binary->owner->kallsyms;
	return binary->jit_symbols;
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
	const struct symbol *symbol;
	const struct symtab *table;
	uint64_t address = offset;

	*location = (struct location){ .dso = binary->name, .address = offset };
	if (binary->identity.kind == BINARY_KSYMBOL) {
		*location = (struct location){ binary->name, binary->name, .within = offset };
		return 0;
	}
	binary->sampled = true;
	binary_open(binary);
	table = find_table(binary, &address);
	symbol = table ? symtab_find(table, address) : NULL;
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
