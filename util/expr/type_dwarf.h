/* Types from the DWARF of a program or library. */
#pragma once

#include <elfutils/libdw.h>

#include "util/expr/type.h"

#define dwarf_for_each_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

/* The entry itself. It lives as long as its file. */
struct type_ref type_in_dwarf(Dwarf_Die *entry);

/* The type that a parameter, member or function has; void if it has none. */
struct type_ref type_of_entry(Dwarf_Die *entry);

/* Whether it is a float or a double, which have registers of their own. */
bool type_is_dwarf_float(struct type_ref ref);
