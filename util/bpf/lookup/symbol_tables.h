/*
 * Reads the kernel's symbols from its own tables, which is far quicker than having it walk
 * them. That takes CONFIG_KALLSYMS_ALL, and a user to whom the kernel shows its addresses.
 */
#pragma once

#include "bpf_skel/lookup.h"
#include "util/symbols/symtab.h"

#include "bpf_skel/lookup.skel.h"

/* The address of the first symbol of that name, or 0. */
uint64_t symbol_tables_address(const struct lookup_bpf *programs, const char *name);

/*
 * Passes visit each symbol, of the kernel and its modules, that starts like one of the wanted
 * names. A symbol has nothing but its name. Returns -EINVAL, with no message recorded,
 * if the tables can't be read.
 */
int symbol_tables_scan(const struct lookup_bpf *programs, const struct name_start *wanted,
		       size_t wanted_count, symbol_visitor *visit, void *context);
