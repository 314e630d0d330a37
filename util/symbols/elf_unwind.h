/* Where the functions of an ELF file lie, from its unwind tables, which survive stripping. */
#pragma once

#include "util/symbols/elf_file.h"

/* A function, or a part of one that the compiler put elsewhere. */
struct unwind_entry {
	uint64_t start, end;
	bool has_exception_table;
};

typedef VEC(struct unwind_entry) unwind_entries;

/*
 * Fills an empty list from .eh_frame. A file with no PT_GNU_EH_FRAME segment, as a static program
 * may be, gives none. Entries that are damaged or in an unusual encoding are left out.
 */
int elf_read_unwind_entries(const struct elf_file *file, unwind_entries *entries);

/* The entry that holds address, or NULL. */
const struct unwind_entry *elf_find_unwind_entry(const unwind_entries *entries, uint64_t address);
