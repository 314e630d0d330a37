#include "util/symbols/elf_go.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/macros.h"
#include "util/symbols/elf_private.h"

#define WORD sizeof(uint64_t)
#define MODULE_TEXT (22 * WORD) /* runtime.moduledata.text */

/* Where the versions of .gopclntab differ, in bytes. */
struct go_format {
	uint32_t magic;
	uint8_t address_size; /* a short address counts from the start of the text */
	uint8_t names; /* the header's field that has the offset of the names */
	uint8_t functions; /* likewise, of the pairs of an address and the offset of a record */
	uint8_t kind; /* a record's funcID */
};

static const struct go_format formats[] = {
	{ 0xfffffffa, 8, 3 * WORD, 7 * WORD, 40 }, /* from Go 1.16 */
	{ 0xfffffff0, 4, 4 * WORD, 8 * WORD, 36 }, /* 1.18 */
	{ 0xfffffff1, 4, 4 * WORD, 8 * WORD, 40 }, /* 1.20 */
};

#define HEADER_COUNT WORD
#define HEADER_TEXT (3 * WORD)
#define HEADER_SIZE (9 * WORD)

/* In a function's record, after its address. */
#define RECORD_NAME 0
#define RECORD_RECOVERY 8

/* In the byte that follows a record's funcID. */
#define FLAG_ASSEMBLY 0x4

struct go_table {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	const struct go_format *format;
	uint64_t count;
	uint64_t names;
	uint64_t functions;
	uint64_t text;
};

/* 0 past the end. */
static uint64_t number_at(const struct go_table *table, uint64_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset < table->size && size <= table->size - offset)
		memcpy(&number, table->bytes + offset, size);
	return number;
}

static bool read_header(struct go_table *table)
{
	uint32_t magic = number_at(table, 0, sizeof(magic));

	/* Two zeros, the size of the shortest instruction, and that of a pointer. */
	if (table->size < HEADER_SIZE || number_at(table, 4, 2) || table->bytes[7] != WORD)
		return false;
	for (const struct go_format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		if (format->magic != magic)
			continue;
		table->format = format;
		table->count = number_at(table, HEADER_COUNT, WORD);
		table->names = number_at(table, format->names, WORD);
		table->functions = number_at(table, format->functions, WORD);
		return table->count && table->names < table->functions &&
		       table->functions < table->size &&
		       table->count < (table->size - table->functions) / 2 / format->address_size;
	}
	return false;
}

/* A C linker merges the table into the last of these sections. */
static bool find_table(const struct elf_file *file, struct go_table *table)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };

	if (file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !(elf_file_has_section(file, ".go.buildinfo") || elf_file_has_section(file, *sections)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		table->bytes =
			elf_file_section_bytes(file, sections[i], &table->address, &table->size);
		for (; table->bytes && table->size >= HEADER_SIZE; table->size -= WORD) {
			if (read_header(table))
				return true;
			table->bytes += WORD;
			table->address += WORD;
		}
	}
	return false;
}

/* Some linkers leave a pointer 0 in the file, and give its value in a relocation. */
static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	uint64_t pointer = 0;
	size_t size;
	const uint8_t *bytes = elf_file_bytes_at(file, address, 0, &size);

	if (bytes && size >= sizeof(pointer))
		memcpy(&pointer, bytes, sizeof(pointer));
	for (Elf_Scn *section = NULL;
	     !pointer && (section = elf_section_of_type(file, section, SHT_RELA, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
			if (relocation.r_offset == address && !GELF_R_SYM(relocation.r_info))
				return relocation.r_addend;
		}
	}
	return pointer;
}

/* From Go 1.26 on, only the module's description has it. 0 if it is not known. */
static uint64_t find_text(const struct elf_file *file, const struct go_table *table)
{
	GElf_Shdr module;

	if (elf_section_named(file, ".go.module", &module))
		return pointer_at(file, module.sh_addr + MODULE_TEXT);
	return pointer_at(file, table->address + HEADER_TEXT);
}

/* The pair after the last one has the end of the last function. */
static uint64_t pair_field(const struct go_table *table, uint64_t index, unsigned int field)
{
	size_t size = table->format->address_size;

	return number_at(table, table->functions + (2 * index + field) * size, size);
}

static uint64_t record_of(const struct go_table *table, uint64_t index)
{
	return table->functions + pair_field(table, index, 1);
}

static uint8_t kind_of(const struct go_table *table, uint64_t index)
{
	return number_at(table, record_of(table, index) + table->format->kind, 1);
}

/* Go 1.17 began to pass arguments in registers, but its table does not differ from 1.16's. */
static bool may_pass_on_stack(const struct go_table *table, uint64_t index)
{
	uint8_t flags = number_at(table, record_of(table, index) + table->format->kind + 1, 1);

	return table->format == formats || (flags & FLAG_ASSEMBLY);
}

/* False if its record is damaged. */
static bool read_function(const struct go_table *table, uint64_t index,
			  struct go_function *function)
{
	size_t address_size = table->format->address_size;
	uint64_t record = record_of(table, index), fields = record + address_size;
	uint64_t name = table->names + number_at(table, fields + RECORD_NAME, sizeof(uint32_t));
	uint64_t recovery = number_at(table, fields + RECORD_RECOVERY, sizeof(uint32_t));

	function->start = table->text + pair_field(table, index, 0);
	function->end = table->text + pair_field(table, index + 1, 0);
	if (function->end <= function->start || recovery >= function->end - function->start ||
	    number_at(table, record, address_size) != pair_field(table, index, 0) ||
	    name >= table->size || !memchr(table->bytes + name, 0, table->size - name))
		return false;
	function->name = (const char *)table->bytes + name;
	function->recovery = recovery ? function->start + recovery : 0;
	function->may_pass_on_stack = may_pass_on_stack(table, index);
	return *function->name;
}

int elf_read_go_functions(const struct elf_file *file, go_functions *functions)
{
	struct go_table table = {};
	uint64_t last_end = 0;
	uint8_t wrapper = 0;

	if (!find_table(file, &table))
		return 0;
	if (table.format->address_size < WORD) {
		table.text = find_text(file, &table);
		if (!table.text)
			return 0;
	}
	/* The numbers of the kinds change with each version, but a wrapper's is the last. */
	for (uint64_t i = 0; i < table.count; i++)
		wrapper = MAX(wrapper, kind_of(&table, i));
	for (uint64_t i = 0; i < table.count; i++) {
		struct go_function function = { .is_wrapper = kind_of(&table, i) == wrapper };

		if (!read_function(&table, i, &function) || function.start < last_end)
			continue;
		last_end = function.end;
		if (vec_push(functions, function))
			return -ENOMEM;
	}
	return 0;
}

static int compare_with_function(const void *key, const void *item)
{
	const struct go_function *function = item;
	const uint64_t *address = key;

	return COMPARE_TO_RANGE(*address, function->start, function->end);
}

const struct go_function *go_function_at(const go_functions *functions, uint64_t address)
{
	if (!functions->count)
		return NULL;
	return bsearch(&address, functions->items, functions->count, sizeof(*functions->items),
		       compare_with_function);
}

const struct go_function *go_function_named(const go_functions *functions, const char *name)
{
	vec_for_each(function, functions) {
		if (!function->is_wrapper && strcmp(function->name, name) == 0)
			return function;
	}
	return NULL;
}

int elf_add_go_symbols(struct elf_file *file, struct symtab *table)
{
	autovec go_functions functions = {};

	if (elf_read_go_functions(file, &functions))
		return -ENOMEM;
	vec_for_each(function, &functions) {
		const struct symbol symbol = { function->start, function->end - function->start,
					       function->name, .binding = STB_LOCAL,
					       .type = STT_FUNC };

		if (symtab_add(table, &symbol))
			return -ENOMEM;
	}
	file->has_go_symbols = functions.count;
	return 0;
}
