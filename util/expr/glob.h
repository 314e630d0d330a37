/* The patterns of the operator ~, in the form in which the kernel matches them. */
#pragma once

#include "util/expr/slots.h"

#define GLOB_CHARACTERS_MAX 63 /* other than stars; a [set] is one */

/* Fails if the pattern has too many characters. */
int glob_compile(const char *pattern, struct glob_table *table);
