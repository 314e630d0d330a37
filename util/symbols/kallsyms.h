/* The kernel's symbols, from /proc/kallsyms or a saved copy. */
#pragma once

#include "util/symbols/symtab.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/*
 * Passes each line to visit, and keeps nothing: the strings last until visit returns. Functions
 * are STT_FUNC, and every size is 0. Stops at, and returns, the first value that is not 0.
 */
int kallsyms_scan(const char *path, int (*visit)(void *context, const struct symbol *symbol),
		  void *context);

/* Fails with -EPERM, naming the remedy, if the addresses are hidden. */
int kallsyms_load(const char *path, enum alias_rule rule, struct symtab **table);

/*
 * The running kernel's functions under ALIAS_FIRST. Reading them is slow, so the first call does it
 * for the whole process, and the table is never freed. Threads may call it at once.
 */
int kallsyms_shared(const struct symtab **table);

/* Records why this user sees no addresses and the remedy, and returns -EPERM. */
int kallsyms_fail_hidden(void);
