/* What the files behind elf_file.h share. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "util/symbols/elf_file.h"

/* In a symbol's version: programs that are linked today do not get it. */
#define VERSION_HIDDEN 0x8000

struct elf_file {
	char *path;
	char *root; /* or NULL */
	char *location; /* where it lies, through any links: debug links lead on from there */
	bool local_dwarf; /* no server is asked for that */
	bool local_symbols; /* no server is asked for them */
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
	bool has_go_symbols; /* they stand in for a stripped .symtab */
	bool dwarf_sought;
	bool dwarf_read;
	Dwarf *dwarf; /* its own; or NULL */
	struct elf_file *dwarf_file; /* holds the DWARF that was stripped from it; or NULL */
	struct elf_file *shared_dwarf_file; /* its .gnu_debugaltlink; or NULL */
	struct elf_cfi *cfi; /* NULL until it is needed, as is the next */
	struct elf_inlines *inlines;
};

void elf_cfi_destroy(struct elf_cfi *cfi);
void elf_inlines_destroy(struct elf_inlines *inlines);

/* The first section of that name, or the next of that type after previous; or NULL. */
Elf_Scn *elf_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(const struct elf_file *file, Elf_Scn *previous, uint32_t type,
			     GElf_Shdr *header);

/* Whether a debug file has the part that is wanted. */
typedef bool debug_file_test(const struct elf_file *debug);

struct debug_query {
	const struct elf_file *file; /* that refers to the debug file */
	struct build_id build_id;
	const char *link; /* or NULL */
	GElf_Word crc; /* identifies it if there is no build id */
	debug_file_test *suits;
	bool local; /* no server is asked */
};

/* These give NULL if there is none. The second asks for what was stripped from file. */
struct elf_file *elf_find_debug_file(const struct debug_query *query);
struct elf_file *elf_open_debug_file(const struct elf_file *file, debug_file_test *suits,
				     bool local);
struct elf_file *elf_open_mini_debug_file(const struct elf_file *file);

/* Adds the entries of the PLT to a sorted table, which stays sorted. */
int elf_add_plt(const struct elf_file *file, struct symtab *table);
