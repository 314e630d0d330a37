/* What an ELF file exports, and under which versions. */
#include "util/symbols/elf_link.h"

#include <string.h>

#include "util/symbols/elf_private.h"

/* The index of the next export of that name after an index, or 0. */
static int next_export(const struct elf_file *file, const char *name, int after, GElf_Sym *entry)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_of_type(file, NULL, SHT_DYNSYM, &header), NULL);

	for (int i = after + 1; data && gelf_getsym(data, i, entry); i++) {
		const char *own = elf_strptr(file->elf, header.sh_link, entry->st_name);

		if (entry->st_shndx != SHN_UNDEF && own && strcmp(own, name) == 0)
			return i;
	}
	return 0;
}

bool elf_file_exports(const struct elf_file *file, const char *name)
{
	GElf_Sym entry;

	return next_export(file, name, 0, &entry);
}

/* The name of the version of .dynsym's entry, or NULL. */
static const char *version_of(const struct elf_file *file, int index)
{
	GElf_Shdr header;
	Elf_Data *numbers =
		elf_getdata(elf_section_of_type(file, NULL, SHT_GNU_versym, &header), NULL);
	Elf_Data *names =
		elf_getdata(elf_section_of_type(file, NULL, SHT_GNU_verdef, &header), NULL);
	GElf_Verdef definition;
	GElf_Versym number;
	GElf_Verdaux name;

	if (!gelf_getversym(numbers, index, &number))
		return NULL;
	for (uint64_t at = 0; at <= INT32_MAX && gelf_getverdef(names, at, &definition);) {
		if (definition.vd_ndx == (number & ~VERSION_HIDDEN) &&
		    gelf_getverdaux(names, at + definition.vd_aux, &name))
			return elf_strptr(file->elf, header.sh_link, name.vda_name);
		if (!definition.vd_next)
			break;
		at += definition.vd_next;
	}
	return NULL;
}

bool elf_file_exports_version(const struct elf_file *file, const char *name, uint64_t address,
			      const char *version)
{
	GElf_Sym entry;

	for (int i = 0; (i = next_export(file, name, i, &entry));) {
		if (entry.st_value == address && strcmp(version_of(file, i) ?: "", version) == 0)
			return true;
	}
	return false;
}
