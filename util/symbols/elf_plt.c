/* Names for PLT entries, which no symbol table has. Each is named after the slot that it uses. */
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/elf_link.h"
#include "util/symbols/elf_private.h"

#define ENTRY_SIZE 16

struct plt {
	const struct elf_file *file;
	struct symtab *table;
	elf_imports imports;
	VEC(struct symbol) entries; /* kept apart, since naming them searches the table */
	uint64_t got; /* what %ebx holds in 32-bit code */
};

static void plt_clear(struct plt *plt)
{
	vec_free(&plt->imports);
	vec_free(&plt->entries);
}

/* [endbr] [bnd] jmp *SLOT */
static uint64_t x86_slot(const struct plt *plt, const uint8_t *code, size_t size, uint64_t address)
{
	size_t at = memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? 4 : 0;
	int32_t displacement;

	at += code[at] == 0xf2;
	if (at + 6 > size || code[at] != 0xff)
		return 0;
	memcpy(&displacement, code + at + 2, sizeof(displacement));
	if (code[at + 1] == 0xa3)
		return plt->got + displacement;
	if (code[at + 1] != 0x25)
		return 0;
	if (plt->file->header.e_machine == EM_386)
		return (uint32_t)displacement;
	return address + at + 6 + displacement;
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t arm64_slot(const uint8_t *code, uint64_t address)
{
	uint32_t words[2];
	int32_t pages;

	memcpy(words, code, sizeof(words));
	if ((words[0] & 0x9f00001f) != 0x90000010)
		return 0;
	pages = (int32_t)((words[0] >> 5 & 0x7ffff) << 13 | (words[0] >> 29 & 3) << 11) >> 11;
	return (address & ~UINT64_C(0xfff)) + (int64_t)pages * 4096 + (words[1] >> 10 & 0xfff) * 8;
}

static const char *callee_name(const struct plt *plt, const struct elf_import *import)
{
	const struct symbol *ifunc;

	if (import->name)
		return import->name;
	ifunc = symtab_find(plt->table, import->resolver);
	return ifunc && ifunc->address == import->resolver ? ifunc->name : NULL;
}

static int add_entry(struct plt *plt, const char *name, uint64_t address, uint64_t size)
{
	struct symbol entry = { address, size, .binding = STB_GLOBAL, .type = STT_NOTYPE };

	entry.name = symtab_keep(plt->table, name, strlen(name));
	if (!entry.name)
		return -ENOMEM;
	return vec_push(&plt->entries, entry);
}

/* The import that the entry at address jumps through, or NULL. */
static const struct elf_import *import_of(const struct plt *plt, const uint8_t *code, size_t size,
					  uint64_t address)
{
	if (plt->file->header.e_machine == EM_AARCH64)
		return elf_find_import(&plt->imports, arm64_slot(code, address));
	return elf_find_import(&plt->imports, x86_slot(plt, code, size, address));
}

/* Malloc'ed. An entry whose callee has no name is named after its offset in the file. */
static char *entry_name(const struct plt *plt, const struct elf_import *import, uint64_t offset)
{
	const char *callee = callee_name(plt, import);

	if (callee)
		return text_format("%s@plt", callee);
	return text_format("offset_%#" PRIx64 "@plt", offset);
}

static size_t entry_size(const GElf_Shdr *header)
{
	if (header->sh_entsize == 8 || (header->sh_entsize != 16 && header->sh_addralign == 8))
		return 8;
	return ENTRY_SIZE;
}

static int add_section(struct plt *plt, const char *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(elf_section_named(plt->file, section, &header), NULL);
	size_t step, unnamed = 0;

	if (!data || !data->d_buf)
		return 0;
	step = entry_size(&header);
	for (size_t at = 0; at + step <= data->d_size; at += step) {
		const uint8_t *code = (const uint8_t *)data->d_buf + at;
		uint64_t address = header.sh_addr + at;
		const struct elf_import *import = import_of(plt, code, step, address);
		autofree char *name = NULL;
		int err;

		if (!import) {
			if (at == unnamed)
				unnamed += step;
			continue;
		}
		name = entry_name(plt, import, header.sh_offset + at);
		if (!name)
			return fail_nomem();
		err = add_entry(plt, name, address, step);
		if (err)
			return err;
	}
	/*
	 * What precedes the first named entry gets the section's name. That is the PLT's header,
	 * and in a file with .plt.sec all of the stubs for lazy binding.
	 */
	if (!unnamed)
		return 0;
	return add_entry(plt, section, header.sh_addr, unnamed);
}

int elf_add_plt(const struct elf_file *file, struct symtab *table)
{
	static const char *const sections[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	scoped(plt_clear) struct plt plt = { .file = file, .table = table };
	int err = elf_read_imports(file, &plt.imports);
	GElf_Shdr header;

	if (elf_section_named(file, ".got.plt", &header) ||
	    elf_section_named(file, ".got", &header))
		plt.got = header.sh_addr;
	for (size_t i = 0; !err && i < ARRAY_SIZE(sections); i++)
		err = add_section(&plt, sections[i]);
	for (size_t i = 0; !err && i < plt.entries.count; i++)
		err = symtab_add(table, &plt.entries.items[i]);
	if (plt.entries.count)
		symtab_sort(table, ALIAS_PERF);
	return err;
}
