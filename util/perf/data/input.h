/*
 * The records of a perf.data file or pipe as bare bytes, read through a small window, with zstd
 * undone. Damage gives -EBADMSG.
 */
#pragma once

#include <zstd.h>

#include "util/perf/data/recording.h"

#include "util/base/progress.h"

struct window {
	char *bytes;
	size_t start, end; /* of what is not yet used */
};

struct input {
	int fd;
	bool seekable;
	uint64_t size; /* of a seekable file */
	uint64_t position; /* of the next byte to be used */
	uint64_t limit; /* where the records end, or UINT64_MAX */
	struct window plain, unpacked;
	bool mapped; /* plain is the whole file */
	size_t resident; /* about how much of the mapping was used since it was last let go */
	void *aligned; /* a copy of the current record, if that is not aligned in its window */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool ended; /* the reader wants no more of it */
	bool draining; /* zstd may hold more output */
	int spool; /* trace data that came through a pipe, or -1 */
	uint64_t spool_size;
	struct progress progress; /* through a seekable file */
};

#define INPUT_NONE ((struct input){ .fd = -1, .spool = -1 })

/* Takes the descriptor over. */
int input_open(struct input *input, int fd);
void input_clear(struct input *input);

/*
 * Goes on through a mapping of a seekable file, if it allows one, so that the bytes of a record
 * that nobody looks at are never read. Records that lie in the mapping last as long as the input.
 */
void input_map(struct input *input);

static inline bool input_maps(const struct input *input, const void *bytes)
{
	return input->mapped && (uintptr_t)bytes - (uintptr_t)input->plain.bytes < input->size;
}

/* For who goes back to size bytes of the mapping, so that only its recent part stays in memory. */
int input_use_mapping(struct input *input, size_t size);

/* The next size bytes, which stay unused; *bytes is NULL if the input ends first. */
int input_peek(struct input *input, size_t size, const void **bytes);

/* Before anything is used: copies a pipe to a temporary file. */
int input_make_seekable(struct input *input);

/* A malloc'ed copy of part of a seekable file. */
int input_read_section(struct input *input, struct file_section section, char **bytes);

/* Goes on at a position of a seekable file, or at one that input_peek has reached. */
void input_seek(struct input *input, uint64_t position);

/* Sets the record's header and position. Returns 1, or 0 at the end. */
int input_next(struct input *input, struct record *record);

/* Puts size bytes into the last record, before the one at an offset. */
int input_insert(struct input *input, struct record *record, size_t offset, const void *bytes,
		 size_t size);

/* Has input_next give the records in these bytes, which are part of the last record. */
int input_unpack(struct input *input, const void *bytes, size_t size);

/* A malloc'ed copy of what input_pass_payload has skipped. */
int input_read_payload(const struct record *record, char **bytes);

/* Skips up to size bytes that follow the last record, and sets its trace_* fields to find them. */
int input_pass_payload(struct input *input, uint64_t size, struct record *record);
