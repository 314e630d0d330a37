#include "util/symbols/elf_link.h"

#include "util/base/macros.h"
#include "util/symbols/elf_private.h"

static bool read_relocation(Elf_Data *data, uint32_t type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* Relocations that put the address of a function into the GOT. */
static bool fills_slot(const struct elf_file *file, uint32_t type)
{
	switch (file->header.e_machine) {
	case EM_X86_64:
		return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		       type == R_X86_64_IRELATIVE;
	case EM_386:
		return type == R_386_JMP_SLOT || type == R_386_GLOB_DAT || type == R_386_IRELATIVE;
	case EM_AARCH64:
		return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_IRELATIVE;
	default:
		return false;
	}
}

static int read_section(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			elf_imports *imports)
{
	Elf_Scn *symbol_section = elf_getscn(file->elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
	GElf_Shdr symbol_header = {};
	GElf_Rela entry;
	GElf_Sym symbol;

	gelf_getshdr(symbol_section, &symbol_header);
	for (int i = 0; data && read_relocation(data, header->sh_type, i, &entry); i++) {
		struct elf_import import = { .slot = entry.r_offset, .resolver = entry.r_addend };

		if (!fills_slot(file, GELF_R_TYPE(entry.r_info)))
			continue;
		if (GELF_R_SYM(entry.r_info) &&
		    gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol))
			import.name = elf_strptr(file->elf, symbol_header.sh_link, symbol.st_name);
		if (vec_push(imports, import))
			return -ENOMEM;
	}
	return 0;
}

static int by_slot(const void *left, const void *right)
{
	const struct elf_import *a = left, *b = right;

	return COMPARE(a->slot, b->slot);
}

int elf_read_imports(const struct elf_file *file, elf_imports *imports)
{
	GElf_Shdr header;
	int err = 0;

	for (Elf_Scn *section = NULL; !err && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			err = read_section(file, section, &header, imports);
	}
	vec_sort(imports, by_slot);
	return err;
}

const struct elf_import *elf_find_import(const elf_imports *imports, uint64_t slot)
{
	const struct elf_import key = { .slot = slot };

	if (!imports->count)
		return NULL;
	return bsearch(&key, imports->items, imports->count, sizeof(key), by_slot);
}

bool elf_is_static(const struct elf_file *file)
{
	vec_for_each(segment, &file->segments) {
		if (segment->p_type == PT_INTERP)
			return false;
	}
	/* The loader itself can be the command, and has a library's name. */
	return !elf_dynamic_string(file, DT_SONAME, 0);
}

const char *elf_dynamic_string(const struct elf_file *file, int64_t tag, size_t index)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_of_type(file, NULL, SHT_DYNAMIC, &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag == tag && index-- == 0)
			return elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
	}
	return NULL;
}
