/* Which instruction takes the uprobe for a function's entry. */
#pragma once

#include "util/uprobe/walk.h"

/*
 * Before the walk: the first one that can take a uprobe. Fails with -ENOTSUP if the frame has
 * changed by then.
 */
int entry_find_probeable(struct walk_entry *entry);

/*
 * After the walk: moves the uprobe on to an instruction where it costs less, if every call comes
 * there at once, with its arguments, and nothing else does.
 */
int entry_make_cheaper(const struct walk *walk, struct walk_entry *entry);
