/* The names that compilers give to the clones of a function, and to the parts they split off it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the symbol is a piece of a function that was moved away, and has no entry. */
bool is_cold_part(const char *symbol);

/* Whether it is the rest of a function whose first lines were inlined into its callers. */
bool is_split_part(const char *symbol);

/* The length of a kernel symbol's name without what the compiler added, such as ".isra.0". */
size_t kernel_name_length(const char *symbol);

/* The same for a symbol of a program or library, whose version ("@GLIBC_2.2.5") goes too. */
size_t user_name_length(const char *symbol);
