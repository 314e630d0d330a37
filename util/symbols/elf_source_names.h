/*
 * The names that gdb gives to functions of Rust and Fortran. They come from DWARF, and no demangler
 * arrives at them: "shop::{impl#0}::fmt", or "physics::step" for __physics_MOD_step.
 */
#pragma once

#include "util/symbols/elf_file.h"

/* A result other than 0 ends the scan with it. */
typedef int source_name_visitor(void *context, const char *name, const char *symbol);

/* Visits each function of which every part of the name occurs in text. */
int elf_scan_source_names(struct elf_file *file, const char *text, source_name_visitor *visit,
			  void *context);
