/* The functions that the compiler inlined, from a file's DWARF or its debug file's. */
#pragma once

#include "util/symbols/elf_file.h"

#define INLINES_MAX 32

/*
 * Names the functions that are inlined at a file offset, innermost first and without the function
 * that holds them, and returns how many. Names are not demangled, and live as long as the file.
 * A lookup reads one function's DWARF, so a caller that repeats offsets should keep the answers.
 */
size_t elf_inlines_at(struct elf_file *file, uint64_t offset, const char *names[INLINES_MAX]);
