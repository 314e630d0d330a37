/* The listing behind "ptool list" and "ptool trace -F". */
#pragma once

#include <stddef.h>

/* Prints what the patterns match, or every kernel function if there are none, to stdout. */
int list_functions(char *const *patterns, size_t count);
