/* What "ptool list -v" prints: the names that expressions can use there. */
#pragma once

#include <stdio.h>

#include "util/expr/scope.h"

/* Each takes a line of "ptool list", and writes it with a prototype, or with an event's fields. */
int describe_kernel_function(FILE *out, struct scope_sources *sources, const char *line);
int describe_user_function(FILE *out, struct scope_sources *sources, const char *line);
int describe_event(FILE *out, const char *line);
