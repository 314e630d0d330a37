/* Names and globs as people type them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/symbols/symtab.h"

/* The longest name that a kernel symbol can have, with its NUL. */
#define KERNEL_NAME_SIZE 512

struct kernel_pattern {
	char name[KERNEL_NAME_SIZE];
	char module[KERNEL_NAME_SIZE]; /* a glob; "" for any */
	bool is_glob;
};

bool glob_has_wildcards(const char *text);

/* Fails if a bracket is left open, which fnmatch() would take for a plain character. */
int glob_check(const char *text);

/* NAME or GLOB, and after it perhaps ":mod:MODULE", or " [MODULE]" as listings show it. */
int kernel_pattern_parse(const char *text, struct kernel_pattern *pattern);

/*
 * 0 if the symbol does not match. Else the length of the part of its name that names the series:
 * the function's own name if that matches, or else all of it.
 */
size_t kernel_pattern_match(const struct kernel_pattern *pattern, const struct symbol *symbol);
bool kernel_pattern_match_module(const struct kernel_pattern *pattern, const char *module);
