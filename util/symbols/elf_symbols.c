/* Reading the symbol tables of an ELF file. */
#include <string.h>

#include "util/base/progress.h"
#include "util/symbols/elf_go.h"
#include "util/symbols/elf_private.h"

/* Functions, variables, and the labels that assembly leaves in code. */
static bool names_a_place(const struct elf_file *file, const GElf_Sym *entry)
{
	int type = GELF_ST_TYPE(entry->st_info), visibility = GELF_ST_VISIBILITY(entry->st_other);
	GElf_Shdr section;

	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
		return false;
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
	return visibility != STV_HIDDEN && visibility != STV_INTERNAL &&
	       gelf_getshdr(elf_getscn(file->elf, entry->st_shndx), &section) &&
	       (section.sh_flags & SHF_EXECINSTR);
}

/* .dynsym keeps versions in a section of their own, and .symtab in the names. */
static bool is_old_version(Elf_Data *versions, int index, const char *name)
{
	const char *at = strchr(name, '@');
	GElf_Versym version;

	if (versions && gelf_getversym(versions, index, &version))
		return version & VERSION_HIDDEN;
	return at && at[1] != '@';
}

static int add_section(const struct elf_file *file, uint32_t type, struct symtab *table)
{
	Elf_Data *data, *versions = NULL;
	GElf_Shdr header;
	GElf_Sym entry;
	int err = 0;

	if (type == SHT_DYNSYM)
		versions =
			elf_getdata(elf_section_of_type(file, NULL, SHT_GNU_versym, &header), NULL);
	data = elf_getdata(elf_section_of_type(file, NULL, type, &header), NULL);
	for (int i = 0; !err && data && gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = {
			.address = entry.st_value,
			.size = entry.st_size,
			.name = elf_strptr(file->elf, header.sh_link, entry.st_name),
			.binding = GELF_ST_BIND(entry.st_info),
			.type = GELF_ST_TYPE(entry.st_info),
		};

		/* "$x" and the like mark code and data on Arm, and an odd address Thumb code. */
		if (!symbol.name || !*symbol.name || !names_a_place(file, &entry) ||
		    (symbol.type == STT_NOTYPE && *symbol.name == '$'))
			continue;
		if (file->header.e_machine == EM_ARM && symbol.type == STT_FUNC)
			symbol.address &= ~UINT64_C(1);
		symbol.old_version = is_old_version(versions, i, symbol.name);
		err = symtab_add(table, &symbol);
	}
	return err;
}

static bool has_symbols(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_section_of_type(file, NULL, SHT_SYMTAB, &header);
}

bool elf_file_is_stripped(const struct elf_file *file)
{
	return !file->debug && !file->has_go_symbols && !has_symbols(file);
}

struct elf_file *elf_file_open_local_debug_file(const struct elf_file *file)
{
	return has_symbols(file) ? NULL : elf_open_debug_file(file, has_symbols, true);
}

static struct elf_file *open_symbol_file(const struct elf_file *file)
{
	bool has_mini = elf_file_has_section(file, ".gnu_debugdata");
	struct elf_file *debug;

	if (file->dwarf_file && has_symbols(file->dwarf_file))
		return elf_file_share(file->dwarf_file);
	debug = elf_open_debug_file(file, has_symbols, file->local_symbols || has_mini);
	if (debug || !has_mini)
		return debug;
	return elf_open_mini_debug_file(file);
}

static struct symtab *read_symbols(struct elf_file *file)
{
	PROGRESS_STEP(NULL, "reading the symbols of %s", basename(file->location));
	guarded(symtab_destroy) struct symtab *table = NULL;

	if (elf_file_is_stripped(file))
		file->debug = open_symbol_file(file);
	table = symtab_create();
	if (!table || add_section(file->debug ?: file, SHT_SYMTAB, table) ||
	    add_section(file, SHT_DYNSYM, table))
		return NULL;
	if (elf_file_is_stripped(file) && elf_add_go_symbols(file, table))
		return NULL;
	symtab_sort(table, ALIAS_PERF);
	if (elf_add_plt(file, table))
		return NULL;
	return take_ptr(table);
}

const struct symtab *elf_file_symbols(struct elf_file *file)
{
	if (!file->symbols)
		file->symbols = read_symbols(file);
	return file->symbols;
}

const struct symbol *elf_file_symbol_at(struct elf_file *file, uint64_t offset)
{
	const struct symtab *table = elf_file_symbols(file);
	uint64_t address;

	if (!table || !elf_file_address_of(file, offset, &address))
		return NULL;
	return symtab_find(table, address);
}
