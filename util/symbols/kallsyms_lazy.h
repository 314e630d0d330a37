/*
 * kallsyms for a reader who needs few of its symbols. The kernel takes long to print the file, so
 * it is read only as far as a lookup needs, and only the lines near that address are parsed.
 * Symbols are as kallsyms_load gives them under ALIAS_PERF. Not thread-safe.
 */
#pragma once

#include "util/symbols/symtab.h"

struct lazy_kallsyms;

/* Fails with -EPERM if the addresses are hidden. */
int lazy_kallsyms_open(const char *path, struct lazy_kallsyms **symbols);
void lazy_kallsyms_close(struct lazy_kallsyms *symbols);

/* Has a thread read up to an address. The next call waits for it. False if none was started. */
bool lazy_kallsyms_read_ahead(struct lazy_kallsyms *symbols, uint64_t address);

/* Of one of the kernel's own symbols; 0 if there is none. */
uint64_t lazy_kallsyms_address_of(struct lazy_kallsyms *symbols, const char *name);

/* In the kernel itself, and in what was loaded into it. *symbol is NULL if none covers address. */
int lazy_kallsyms_find(struct lazy_kallsyms *symbols, uint64_t address,
		       const struct symbol **symbol);
int lazy_kallsyms_find_loaded(struct lazy_kallsyms *symbols, uint64_t address,
			      const struct symbol **symbol);
