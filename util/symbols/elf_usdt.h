/* The USDT probes of an ELF file. */
#pragma once

#include "util/base/map.h"
#include "util/symbols/elf_file.h"

/* Adds, as a key, the address of each probe of a 64-bit file that has a semaphore. */
int elf_read_semaphore_probes(const struct elf_file *file, struct map *addresses);
