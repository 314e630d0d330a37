/*
 * Writes to a pipe whose reader may pause for long, as a pager does. A plain write would stop the
 * run loop there, with the tracer on and the signals that end a run blocked.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct backlog_block;

/* What the pipe has not taken yet. Zeroed is empty. */
struct backlog {
	struct backlog_block *first, *last;
	size_t size;
	bool paused; /* the reader took nothing at the last try */
};

int backlog_add(struct backlog *backlog, const char *data, size_t size);

/*
 * Writes for as long as the reader reads. If it pauses, waits until no more than room bytes are
 * left, or fails with -EINTR if ptool is told to end meanwhile. Records no error message.
 */
int backlog_send(struct backlog *backlog, int fd, size_t room);

void backlog_clear(struct backlog *backlog);
