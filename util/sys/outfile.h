/* Where results go. Unless it is live, a result file appears whole or not at all. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/base/scope.h"

enum outfile_mode {
	OUTFILE_WHOLE, /* each commit replaces the file with what was written since the last */
	OUTFILE_GROWING, /* each commit appends one whole record; the first replaces the file */
	OUTFILE_STREAM, /* as OUTFILE_WHOLE, but up to 64M may wait in memory for a pipe's reader */
	OUTFILE_LIVE, /* as OUTFILE_STREAM, but the file appears at the first flush, and grows */
};

struct outfile;

/*
 * Checks that path can be written, and changes nothing yet. NULL and "-" mean stdout. Stdout,
 * devices and pipes are written directly. path must outlive the file.
 */
int outfile_open(const char *path, enum outfile_mode mode, struct outfile **file);

/* The same stream for the life of the file. Write errors show at the next flush or commit. */
FILE *outfile_stream(struct outfile *file);

bool outfile_is_terminal(const struct outfile *file);

/* Whether the results go to a terminal that takes colour. */
bool outfile_wants_colour(const struct outfile *file);

/* Pushes out what is buffered, but for what may wait. -EPIPE means that the reader went away. */
int outfile_flush(struct outfile *file);

/* Flushes, and makes what was written visible under the file's name. */
int outfile_commit(struct outfile *file);

/* Drops what was not committed; of a live file, only what was not flushed. */
void outfile_close(struct outfile *file);

DEFINE_GUARD(outfile_close, struct outfile *)
