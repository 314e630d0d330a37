/* What the programs that look up kernel functions share with user space. */
#pragma once

#include <linux/types.h>

#include "util/symbols/name_start.h"

/* The names of a run, and that of ftrace's table. */
#define LOOKUP_NAMES_MAX 17

/* The longest symbol, and "+OFFSET/SIZE [MODULE]" after it. */
#define LOOKUP_LINE_SIZE 608

/* How much of the kernel's memory is copied at a time. */
#define LOOKUP_WINDOW_SIZE 65536

/* Where the names of a module's symbols are, each with a NUL after it. */
struct module_names {
	__u64 start;
	__u64 end;
	__u64 next; /* in the list of modules */
};
