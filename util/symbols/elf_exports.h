/* What an ELF file exports in .dynsym, which needs no debug file. */
#pragma once

#include "util/symbols/elf_file.h"

bool elf_file_exports(const struct elf_file *file, const char *name);

/* Whether the name at that address is exported with a version, such as "GLIBC_2.2.5". */
bool elf_file_exports_version(const struct elf_file *file, const char *name, uint64_t address,
			      const char *version);
