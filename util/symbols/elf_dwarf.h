/* An ELF file's DWARF, and the names that come from it. What these return lives as long as the
 * file. */
#pragma once

#include <elfutils/libdw.h>

#include "util/symbols/elf_file.h"

/*
 * The file's own DWARF, or else that of its debug file, at the addresses of elf_file_symbols; or
 * NULL. The first call looks for it. Not thread-safe.
 */
Dwarf *elf_file_dwarf(struct elf_file *file);

/* The table in .debug_frame, or NULL. Where there is none, no DWARF is inflated. */
Dwarf_CFI *elf_file_debug_frame(struct elf_file *file);

/* From now on, no debug file is downloaded just for its DWARF. */
void elf_file_keep_dwarf_local(struct elf_file *file);

#define INLINES_MAX 32

/*
 * Names the functions that are inlined at a file offset, innermost first and without the function
 * that holds them, and returns how many. Names are not demangled, and live as long as the file.
 * A lookup reads one function's DWARF, so a caller that repeats offsets should keep the answers.
 */
size_t elf_inlines_at(struct elf_file *file, uint64_t offset, const char *names[INLINES_MAX]);

/* A result other than 0 ends the scan with it. */
typedef int source_name_visitor(void *context, const char *name, const char *symbol);

/*
 * Visits each function of Rust or Fortran of which every part of the name occurs in text. The names
 * are gdb's, at which no demangler arrives: "shop::{impl#0}::fmt", or "physics::step" for
 * __physics_MOD_step.
 */
int elf_scan_source_names(struct elf_file *file, const char *text, source_name_visitor *visit,
			  void *context);
