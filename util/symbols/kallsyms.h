/* The kernel's symbols, from /proc/kallsyms or a saved copy. */
#pragma once

#include "util/symbols/symtab.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* Passes each line to visit. Functions are STT_FUNC, and every size is 0. */
int kallsyms_scan(const char *path, symbol_visitor *visit, void *context);

/* Records why the running kernel shows 0 for every address, and the remedy. Returns -EPERM. */
int kallsyms_fail_hidden(void);

/* Fails with -EPERM, naming the remedy, if the addresses are hidden. */
int kallsyms_load(const char *path, enum alias_rule rule, struct symtab **table);

/* From some of its lines, which may hold no symbol. */
int kallsyms_parse(const char *text, enum alias_rule rule, struct symtab **table);

typedef bool module_filter(void *context, const char *name);

/* The functions that the wanted modules have now, under ALIAS_FIRST. There may be none. */
int kallsyms_load_modules(module_filter *wanted, void *context, struct symtab **table);

/*
 * The running kernel's functions under ALIAS_FIRST. Reading them is slow, so the first call does it
 * for the whole process, and the table is never freed. Threads may call it at once.
 */
int kallsyms_shared(const struct symtab **table);
