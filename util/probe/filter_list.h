/* ftrace's list of the functions that can be traced. Its lines are "NAME" or "NAME [MODULE]". */
#pragma once

#include "util/symbols/symtab.h"

#define FILTER_LIST "available_filter_functions"

/* Cuts a line up, and points the symbol's name and module into it. */
void filter_list_parse(char *line, struct symbol *symbol);

/* Each symbol has just a name, a module, and its line number as its order. */
int filter_list_scan(const char *path, symbol_visitor *visit, void *context);
