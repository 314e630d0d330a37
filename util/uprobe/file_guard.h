/*
 * Keeps new code from running under old uprobes. A uprobe belongs to an inode and an offset, and
 * stays there when the file is rewritten.
 *
 * A guard takes a read lease, which holds back whoever opens the file for writing or truncates it.
 * Where it can have none, it puts up a gate instead: fanotify asks it before each open of the file,
 * and once the file has changed it lets nobody through. Either lasts until the guard is closed.
 */
#pragma once

#include "util/probe/probe.h"

struct file_guard {
	const struct probed_file *file; /* NULL while the guard is closed */
	bool leased;
	int gate; /* a fanotify group, or -1 */
	/* The file has changed, or is about to. Remove its uprobes, then close the guard. */
	bool changing;
	uint64_t gate_at_ns; /* when the lease will not hold the writer for much longer; or 0 */
};

/*
 * The process must have SIGIO blocked. Fails if the file can't be guarded, or if it has changed
 * since its code was read.
 */
int file_guard_open(struct file_guard *guard, const struct probed_file *file);

/* Call this on SIGIO, when the gate is readable, and between the steps of anything slow. */
void file_guard_update(struct file_guard *guard);
void file_guard_close(struct file_guard *guard);

/* A lease belongs to the open file. So it outlives its guard's process, and another can end it. */
void file_guard_end_lease(const struct probed_file *file);
