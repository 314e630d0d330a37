#include "util/ftrace/session/page_queue.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/uio.h>

#include "util/base/error.h"
#include "util/ftrace/decode/page.h"

/* The kernel gives one page per read; a vector of them saves system calls. */
#define BATCH_PAGES 16

struct batch {
	STAILQ_ENTRY(batch) link;
	size_t size; /* of its pages */
	size_t packed_size; /* in the spool; 0 if the pages follow here */
	char pages[];
};

STAILQ_HEAD(batch_list, batch);

struct page_queue {
	struct page_queue_config config;
	uint32_t cpu;
	int fd;
	struct spool spool;
	char *memory; /* for all batches that have pages */
	struct batch *taken; /* the decoder's, with room for pages */

	/* Held during each read of the kernel's buffer too, which keeps the batches in order. */
	pthread_mutex_t lock;
	pthread_cond_t room;
	struct batch_list waiting;
	struct batch *newest; /* has been read, and comes after those; set while there is no room */
	struct batch_list spare; /* for reuse, since fresh memory costs more than decoding it */
	size_t batches_made; /* in memory */
	uint64_t waiting_bytes;
	size_t in_memory; /* of the batches that wait */
	bool full; /* newest has found no room, and nothing has been taken since */
	bool waits_ended;
	char *refusal;
};

static size_t batch_size(const struct page_queue *queue)
{
	return (size_t)BATCH_PAGES * queue->config.layout->page_size;
}

static size_t memory_batches(const struct page_queue *queue)
{
	return howmany(queue->config.memory_bytes, batch_size(queue));
}

/* Besides those that may wait, there are the decoder's and the newest. */
static size_t memory_size(const struct page_queue *queue)
{
	return (memory_batches(queue) + 2) * (sizeof(struct batch) + batch_size(queue));
}

/*
 * The addresses are reserved at the start, and cost nothing until they are used. To map more would
 * make each reader wait for the others, while its CPU went on writing.
 */
static int reserve_memory(struct page_queue *queue)
{
	queue->memory = mmap(NULL, memory_size(queue), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (queue->memory == MAP_FAILED)
		return fail_nomem();
	madvise(queue->memory, memory_size(queue), MADV_NOHUGEPAGE);
	return 0;
}

static struct batch *make_batch(struct page_queue *queue)
{
	size_t offset = queue->batches_made++ * (sizeof(struct batch) + batch_size(queue));

	return (struct batch *)(queue->memory + offset);
}

static struct batch *take_first(struct batch_list *list)
{
	struct batch *first = STAILQ_FIRST(list);

	if (first)
		STAILQ_REMOVE_HEAD(list, link);
	return first;
}

/* A reader runs in real time, and must not wait for a decoder that has been preempted. */
static void init_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

int page_queue_create(const struct page_queue_config *config, uint32_t cpu, int *fd,
		      struct page_queue **created)
{
	autofree struct page_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return fail_nomem();
	queue->config = *config;
	if (reserve_memory(queue))
		return -ENOMEM;
	queue->taken = make_batch(queue);
	queue->cpu = cpu;
	queue->fd = take_fd(fd);
	spool_init(&queue->spool, config->pool, batch_size(queue));
	init_lock(&queue->lock);
	pthread_cond_init(&queue->room, NULL);
	STAILQ_INIT(&queue->waiting);
	STAILQ_INIT(&queue->spare);
	*created = take_ptr(queue);
	return 0;
}

void page_queue_destroy(struct page_queue *queue)
{
	if (!queue)
		return;
	page_queue_close(queue);
	while (!STAILQ_EMPTY(&queue->waiting)) {
		struct batch *batch = take_first(&queue->waiting);

		if (batch->packed_size)
			free(batch);
	}
	munmap(queue->memory, memory_size(queue));
	spool_clear(&queue->spool);
	pthread_cond_destroy(&queue->room);
	pthread_mutex_destroy(&queue->lock);
	free(queue->refusal);
	free(queue);
}

int page_queue_fd(const struct page_queue *queue)
{
	return queue->fd;
}

void page_queue_close(struct page_queue *queue)
{
	close_fd(&queue->fd);
}

static int read_kernel(const struct page_queue *queue, struct batch *batch)
{
	size_t page_size = queue->config.layout->page_size;
	struct iovec pages[BATCH_PAGES];
	ssize_t got;

	batch->size = 0;
	if (queue->fd < 0)
		return 0;
	for (size_t i = 0; i < BATCH_PAGES; i++)
		pages[i] = (struct iovec){ batch->pages + i * page_size, page_size };
	got = TEMP_FAILURE_RETRY(readv(queue->fd, pages, BATCH_PAGES));
	if (got < 0 && errno != EAGAIN)
		return fail(errno, "cannot read the trace buffer of CPU %u: %m", queue->cpu);
	batch->size = MAX(got, 0);
	if (batch->size % page_size)
		return fail(EIO, "the trace buffer of CPU %u gave part of a page", queue->cpu);
	return 0;
}

/* A read that has caught up with a busy CPU does not end; it gives pages of a few records each. */
static bool has_caught_up(const struct page_queue *queue, const struct batch *batch)
{
	const struct ftrace_layout *layout = queue->config.layout;
	struct page_cursor last;
	uint64_t lost;

	if (batch->size < batch_size(queue))
		return true;
	page_open(&last, layout, batch->pages + batch->size - layout->page_size, &lost);
	return last.end - last.next < layout->page_size / 2;
}

/* Returns a batch without pages that stands for this one; or NULL, with the error recorded. */
static struct batch *move_to_spool(struct page_queue *queue, const struct batch *batch)
{
	autofree struct batch *spooled = calloc(1, sizeof(*spooled));

	if (!spooled) {
		fail_nomem();
		return NULL;
	}
	spooled->size = batch->size;
	if (spool_put(&queue->spool, batch->pages, batch->size, &spooled->packed_size))
		return NULL;
	return take_ptr(spooled);
}

/* Moves the newest batch into the list, or what stands for it. False if there is no room. */
static bool enqueue_newest(struct page_queue *queue)
{
	struct batch *batch = queue->newest;

	if (queue->in_memory < memory_batches(queue)) {
		queue->in_memory++;
	} else {
		batch = move_to_spool(queue, queue->newest);
		if (!batch && !queue->refusal)
			queue->refusal = strdup(error_message());
		if (!batch)
			return false;
		STAILQ_INSERT_HEAD(&queue->spare, queue->newest, link);
	}
	STAILQ_INSERT_TAIL(&queue->waiting, batch, link);
	queue->newest = NULL;
	return true;
}

/* Leaves newest NULL if the kernel has nothing. */
static int read_newest(struct page_queue *queue)
{
	struct batch *batch = take_first(&queue->spare) ?: make_batch(queue);
	int err = read_kernel(queue, batch);

	if (err || !batch->size) {
		STAILQ_INSERT_HEAD(&queue->spare, batch, link);
		return err;
	}
	queue->newest = batch;
	queue->waiting_bytes += batch->size;
	return 0;
}

static int fetch_locked(struct page_queue *queue)
{
	int err = queue->newest ? 0 : read_newest(queue);
	bool caught_up;

	if (err)
		return err;
	if (!queue->newest)
		return FETCHED_NOTHING;
	caught_up = has_caught_up(queue, queue->newest);
	queue->full = !enqueue_newest(queue);
	if (queue->full)
		return FETCH_HAS_NO_ROOM;
	return caught_up ? FETCHED_LATEST : FETCHED_SOME;
}

int page_queue_fetch(struct page_queue *queue)
{
	int outcome;

	pthread_mutex_lock(&queue->lock);
	outcome = fetch_locked(queue);
	pthread_mutex_unlock(&queue->lock);
	return outcome;
}

bool page_queue_await_room(struct page_queue *queue)
{
	bool ended;

	pthread_mutex_lock(&queue->lock);
	while (queue->full && !queue->waits_ended)
		pthread_cond_wait(&queue->room, &queue->lock);
	ended = queue->waits_ended;
	pthread_mutex_unlock(&queue->lock);
	return !ended;
}

void page_queue_end_waits(struct page_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->waits_ended = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->room);
}

/* Fills queue->taken, unless the next batch is in the spool: that one is handed out instead. */
static int take_locked(struct page_queue *queue, struct batch **spooled)
{
	struct batch *next;

	queue->full = false;
	if (queue->newest && STAILQ_EMPTY(&queue->waiting))
		enqueue_newest(queue);
	next = take_first(&queue->waiting);
	if (!next)
		return read_kernel(queue, queue->taken);
	queue->waiting_bytes -= next->size;
	if (next->packed_size) {
		*spooled = next;
		return 0;
	}
	STAILQ_INSERT_HEAD(&queue->spare, queue->taken, link);
	queue->taken = next;
	queue->in_memory--;
	return 0;
}

int page_queue_take(struct page_queue *queue, const char **pages, size_t *size)
{
	autofree struct batch *spooled = NULL;
	int err;

	pthread_mutex_lock(&queue->lock);
	err = take_locked(queue, &spooled);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->room);
	if (spooled) {
		queue->taken->size = spooled->size;
		err = spool_take(&queue->spool, spooled->packed_size, queue->taken->pages);
	}
	*pages = queue->taken->pages;
	*size = err ? 0 : queue->taken->size;
	return err;
}

uint64_t page_queue_waiting(struct page_queue *queue)
{
	uint64_t bytes;

	pthread_mutex_lock(&queue->lock);
	bytes = queue->waiting_bytes;
	pthread_mutex_unlock(&queue->lock);
	return bytes;
}

char *page_queue_take_refusal(struct page_queue *queue)
{
	char *refusal;

	pthread_mutex_lock(&queue->lock);
	refusal = take_ptr(queue->refusal);
	pthread_mutex_unlock(&queue->lock);
	return refusal;
}
