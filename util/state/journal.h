/*
 * The journal file of one run. An entry is its kind's letter, then the name and the value, each
 * ended by a NUL. An entry that was cut short was never acted on, and is ignored.
 */
#pragma once

#include "util/state/change.h"

#define JOURNAL_UNWRITABLE "cannot record a change under /run: %m; make room there"

int journal_append(int fd, enum change_kind kind, const char *name, const char *value);

/*
 * Undoes the entries, last first, and cuts each off once it is undone. While the kernel says that
 * something is busy it tries again, for busy_wait_ms in all. It stops at a failure, since earlier
 * changes can be what makes a later one safe: a filter must outlast its tracer.
 *
 * If summary is not NULL, it gets a malloc'ed list of what was undone, or NULL if nothing was.
 */
int journal_undo(int fd, unsigned int busy_wait_ms, char **summary);
