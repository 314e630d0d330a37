/* What the files behind elf_file.h share. */
#pragma once

#include <gelf.h>

#include "util/symbols/elf_file.h"

struct elf_file {
	char *path;
	char *root; /* or NULL */
	Elf *elf;
	unsigned int owners;
	struct stat status; /* from before anything was read */
	/* What elf reads is one of these. */
	int fd; /* or -1 */
	void *mapping;
	void *image;
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;
	const Elf_Data **segment_bytes; /* for each segment; NULL until it is read */
	struct build_id build_id;
	struct elf_file *debug; /* holds the names of symbols */
	struct symtab *symbols;
};

/* The first section of that name, or the next of that type after previous; or NULL. */
Elf_Scn *elf_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(const struct elf_file *file, Elf_Scn *previous, uint32_t type,
			     GElf_Shdr *header);

/* The separate file that has the symbols that were stripped from file; or NULL. */
struct elf_file *elf_open_debug_file(const struct elf_file *file);

/* Adds the entries of the PLT to a sorted table, which stays sorted. */
int elf_add_plt(const struct elf_file *file, struct symtab *table);
