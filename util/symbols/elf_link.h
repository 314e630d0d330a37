/* How an ELF file is linked at run time: what it needs and exports, and what its GOT will hold. */
#pragma once

#include "util/symbols/elf_file.h"

struct elf_import {
	uint64_t slot; /* its address */
	const char *name; /* or NULL: the slot gets what one of the file's own IFUNCs picks */
	uint64_t resolver; /* of that IFUNC */
};

typedef VEC(struct elf_import) elf_imports;

/* Fills an empty list. Names live as long as the file. */
int elf_read_imports(const struct elf_file *file, elf_imports *imports);
const struct elf_import *elf_find_import(const elf_imports *imports, uint64_t slot);

/* Whether a program names no dynamic loader, so that it starts with no library. */
bool elf_is_static(const struct elf_file *file);

/* The string of the index'th dynamic entry with that tag, such as DT_NEEDED; or NULL. */
const char *elf_dynamic_string(const struct elf_file *file, int64_t tag, size_t index);

/* Whether .dynsym has that name, which needs no debug file. */
bool elf_file_exports(const struct elf_file *file, const char *name);

/* Whether the name at that address is exported with a version, such as "GLIBC_2.2.5". */
bool elf_file_exports_version(const struct elf_file *file, const char *name, uint64_t address,
			      const char *version);
