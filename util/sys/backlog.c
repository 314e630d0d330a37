#include "util/sys/backlog.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/file.h"
#include "util/base/interrupt.h"

/* A reader that takes nothing for this long has paused, and after the longer time, is stuck. */
#define PAUSED_MS 20
#define STUCK_MS 1000

struct backlog_block {
	struct backlog_block *next;
	size_t size, sent;
	char data[];
};

int backlog_add(struct backlog *backlog, const char *data, size_t size)
{
	struct backlog_block *block = malloc(sizeof(*block) + size);

	if (!block)
		return -ENOMEM;
	*block = (struct backlog_block){ .size = size };
	memcpy(block->data, data, size);
	if (backlog->first)
		backlog->last->next = block;
	else
		backlog->first = block;
	backlog->last = block;
	backlog->size += size;
	return 0;
}

static void drop_first(struct backlog *backlog)
{
	struct backlog_block *block = backlog->first;

	backlog->size -= block->size - block->sent;
	backlog->first = block->next;
	free(block);
}

/*
 * Writes at most PIPE_BUF bytes, which is what poll promises room for. It stops at a line's end,
 * since the command may be writing to the same pipe.
 */
static int send_piece(struct backlog *backlog, int fd)
{
	struct backlog_block *block = backlog->first;
	const char *start = block->data + block->sent;
	size_t size = MIN(block->size - block->sent, PIPE_BUF);
	const char *line_end = size == PIPE_BUF ? memrchr(start, '\n', size) : NULL;
	int err;

	if (line_end)
		size = line_end + 1 - start;
	err = file_write_all(fd, start, size);
	block->sent += size;
	backlog->size -= size;
	if (block->sent == block->size)
		drop_first(backlog);
	return err;
}

int backlog_send(struct backlog *backlog, int fd, size_t room)
{
	int err = 0;

	while (!err && backlog->first) {
		struct pollfd pipe = { .fd = fd, .events = POLLOUT };
		bool fits = backlog->size <= room;
		int pause_ms = backlog->paused ? 0 : PAUSED_MS;

		backlog->paused = poll(&pipe, 1, fits ? pause_ms : STUCK_MS) <= 0;
		if (!backlog->paused)
			err = send_piece(backlog, fd);
		else if (fits)
			break;
		else if (interrupt_is_pending())
			err = -EINTR;
	}
	return err;
}

void backlog_clear(struct backlog *backlog)
{
	while (backlog->first)
		drop_first(backlog);
}
