/* The name of a function in a stack. */
#pragma once

/*
 * A symbol as the function's callers know it: demangled, and without a version or the prefix of
 * glibc's internal aliases. Malloc'ed; or NULL.
 */
char *frame_name(const char *symbol);
