/* An ELF file as libelf and libdw see it. What these return lives as long as the file. */
#pragma once

#include <elfutils/libdw.h>

#include "util/symbols/elf_file.h"

Elf *elf_file_elf(const struct elf_file *file);

/*
 * The file's own DWARF, or else that of its debug file, at the addresses of elf_file_symbols; or
 * NULL. The first call looks for it. Not thread-safe.
 */
Dwarf *elf_file_dwarf(struct elf_file *file);

/* The table in .debug_frame, or NULL. Where there is none, no DWARF is inflated. */
Dwarf_CFI *elf_file_debug_frame(struct elf_file *file);

/* From now on, no debug file is downloaded just for its DWARF. */
void elf_file_keep_dwarf_local(struct elf_file *file);
