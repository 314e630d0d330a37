/*
 * One CPU's pages, on their way from the kernel's buffer to the decoder. The CPU's reader fetches
 * them, a batch at a time. They wait in memory and, when that is full, in a spool. If none wait,
 * the decoder's thread reads the kernel's buffer itself.
 */
#pragma once

#include "util/base/scope.h"
#include "util/ftrace/decode/layout.h"
#include "util/ftrace/session/spool.h"

struct page_queue;

struct page_queue_config {
	const struct ftrace_layout *layout;
	struct spool_pool *pool;
	size_t memory_bytes; /* of pages that may wait in memory */
};

/* Takes over fd, which is that CPU's trace_pipe_raw. */
int page_queue_create(const struct page_queue_config *config, uint32_t cpu, int *fd,
		      struct page_queue **queue);
void page_queue_destroy(struct page_queue *queue);
DEFINE_GUARD(page_queue_destroy, struct page_queue *)

/* Readable when the kernel's buffer has filled to buffer_percent. */
int page_queue_fd(const struct page_queue *queue);

enum fetch_outcome {
	FETCHED_NOTHING, /* the kernel's buffer is empty */
	FETCHED_LATEST, /* the batch ends at about the page that the kernel is writing to */
	FETCHED_SOME, /* more whole pages are likely to follow */
	FETCH_HAS_NO_ROOM, /* memory and the spool are full */
};

/* Moves a batch from the kernel into the queue. Returns a fetch_outcome, or an error. */
int page_queue_fetch(struct page_queue *queue);

/* Sleeps until there may be room to fetch. From page_queue_end_waits() on, it returns false. */
bool page_queue_await_room(struct page_queue *queue);
void page_queue_end_waits(struct page_queue *queue);

/* Closes the kernel's buffer. The pages that were fetched can still be taken. */
void page_queue_close(struct page_queue *queue);

/* Gives the oldest batch, which is valid until the next call. size is 0 if there is none. */
int page_queue_take(struct page_queue *queue, const char **pages, size_t *size);

/* The bytes of pages that have been fetched, and not taken. */
uint64_t page_queue_waiting(struct page_queue *queue);

/* The malloc'ed reason why the spool last took no more; or NULL. */
char *page_queue_take_refusal(struct page_queue *queue);
