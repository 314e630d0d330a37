#include "util/ftrace/session/buffers.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "util/base/clock.h"
#include "util/base/cpuset.h"
#include "util/base/error.h"
#include "util/base/vec.h"
#include "util/state/tracefs.h"

/* The kernel gives one page per read; a vector of them saves system calls. */
#define BATCH_PAGES 8
#define FILE_NAME_SIZE 128

struct cpu_stream {
	struct page_cursor cursor;
	bool pending; /* the cursor is at a record that is still to be handed over */
	uint32_t cpu;
	int fd;
	char *pages;
	size_t filled, opened; /* bytes of pages */
};

struct buffers {
	const char *folder;
	const struct ftrace_layout *layout;
	int epoll;
	struct cpuset cpus; /* that have a stream */
	unsigned int possible_cpus;
	VEC(struct cpu_stream) streams;
	VEC(struct cpu_stream *) heap; /* those with a pending record, earliest first */
	uint64_t drained_ns;
};

struct drain {
	struct buffers *buffers;
	const struct page_reader *ops;
	void *context;
};

static int read_stats(const struct buffers *buffers, uint32_t cpu, char **stats)
{
	char file[FILE_NAME_SIZE];

	snprintf(file, sizeof(file), "%sper_cpu/cpu%u/stats", buffers->folder, cpu);
	return tracefs_read(file, stats);
}

static uint64_t stats_number(const char *stats, const char *label, char **rest)
{
	const char *line = strstr(stats, label);

	return line ? strtoull(line + strlen(label), rest, 10) : 0;
}

/* How many records have left a CPU's buffer, to any reader. Emptying the buffer zeroes that. */
static int count_given_out(const struct buffers *buffers, uint32_t cpu, uint64_t *count)
{
	autofree char *stats = NULL;
	int err = read_stats(buffers, cpu, &stats);

	if (!err)
		*count = stats_number(stats, "\nread events:", NULL);
	return err;
}

static int add_stream(struct buffers *buffers, int cpu)
{
	autofree char *pages = malloc(BATCH_PAGES * buffers->layout->page_size);
	char file[FILE_NAME_SIZE];
	autoclose int fd = -1;
	struct cpu_stream *stream;

	snprintf(file, sizeof(file), "%sper_cpu/cpu%d/trace_pipe_raw", buffers->folder, cpu);
	fd = tracefs_open(file, O_RDONLY | O_NONBLOCK);
	if (fd == -EBUSY)
		return fail(EBUSY, "someone else is reading %s; stop that reader",
			    tracefs_path(file).text);
	if (fd < 0)
		return fd;
	if (epoll_ctl(buffers->epoll, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN }))
		return fail(errno, "cannot wait for %s: %m", tracefs_path(file).text);
	stream = pages ? vec_add(&buffers->streams) : NULL;
	if (!stream)
		return fail_nomem();
	*stream = (struct cpu_stream){ .cpu = cpu, .fd = take_fd(&fd), .pages = take_ptr(pages) };
	cpuset_add(&buffers->cpus, cpu);
	return count_given_out(buffers, cpu, &stream->cursor.count);
}

/* A CPU gets its buffer when it first comes online, and keeps it from then on. */
static int add_new_cpus(struct buffers *buffers)
{
	struct cpuset online;
	int err = cpuset_online(&online);

	if (err)
		return err;
	cpuset_for_each(cpu, &online) {
		if (!err && !cpuset_has(&buffers->cpus, cpu))
			err = add_stream(buffers, cpu);
	}
	return err;
}

int buffers_open(const char *folder, const struct ftrace_layout *layout, struct buffers **opened)
{
	guarded(buffers_close) struct buffers *buffers = calloc(1, sizeof(*buffers));
	struct cpuset possible;
	int err;

	if (!buffers)
		return fail_nomem();
	buffers->folder = folder;
	buffers->layout = layout;
	buffers->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (buffers->epoll < 0)
		return fail(errno, "cannot wait for trace buffers: %m");
	err = cpuset_possible(&possible);
	if (err)
		return err;
	err = add_new_cpus(buffers);
	if (err)
		return err;
	buffers->possible_cpus = cpuset_count(&possible);
	*opened = take_ptr(buffers);
	return 0;
}

void buffers_close(struct buffers *buffers)
{
	if (!buffers)
		return;
	close_fd(&buffers->epoll);
	vec_for_each(stream, &buffers->streams) {
		close(stream->fd);
		free(stream->pages);
	}
	vec_free(&buffers->streams);
	vec_free(&buffers->heap);
	free(buffers);
}

int buffers_wake_fd(const struct buffers *buffers)
{
	return buffers->epoll;
}

int buffers_wake_also(struct buffers *buffers, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (fd >= 0 && epoll_ctl(buffers->epoll, EPOLL_CTL_ADD, fd, &readable))
		return fail(errno, "cannot wait for changes of modules: %m");
	return 0;
}

/* It then makes "global" the top level's clock at boot. */
bool buffers_local_clock_is_skewed(void)
{
	autofree char *clock = NULL;

	return tracefs_read_setting("trace_clock", &clock) == 0 && strcmp(clock, "global") == 0;
}

bool buffers_await_cpus(const struct buffers *buffers)
{
	return buffers->streams.count < buffers->possible_cpus;
}

int buffers_now(const struct buffers *buffers, uint64_t *ns)
{
	autofree char *stats = NULL;
	char *fraction = NULL;
	int err = read_stats(buffers, buffers->streams.items[0].cpu, &stats);

	if (err)
		return err;
	*ns = stats_number(stats, "\nnow ts:", &fraction) * NS_PER_SEC;
	if (!fraction || *fraction != '.')
		return fail(EINVAL,
			    "the trace clock does not count time; was trace_clock changed?");
	*ns += strtoull(fraction + 1, NULL, 10) * NS_PER_US;
	return 0;
}

int buffers_count_lost(const struct buffers *buffers, uint64_t *lost)
{
	*lost = 0;
	vec_for_each(stream, &buffers->streams) {
		autofree char *stats = NULL;
		int err = read_stats(buffers, stream->cpu, &stats);

		if (err)
			return err;
		*lost += stats_number(stats, "\noverrun:", NULL) +
			 stats_number(stats, "\ncommit overrun:", NULL) +
			 stats_number(stats, "\ndropped events:", NULL);
	}
	return 0;
}

static int read_pages(struct cpu_stream *stream, size_t page_size)
{
	struct iovec pages[BATCH_PAGES];
	ssize_t got;

	for (size_t i = 0; i < BATCH_PAGES; i++)
		pages[i] = (struct iovec){ stream->pages + i * page_size, page_size };
	got = TEMP_FAILURE_RETRY(readv(stream->fd, pages, BATCH_PAGES));
	if (got < 0 && errno != EAGAIN)
		return fail(errno, "cannot read the trace buffer of CPU %u: %m", stream->cpu);
	stream->filled = MAX(got, 0);
	stream->opened = 0;
	if (stream->filled % page_size)
		return fail(EIO, "the trace buffer of CPU %u gave part of a page", stream->cpu);
	return 0;
}

/* Moves to the first record of the next page that has one, unless the buffer is empty. */
static int turn_page(const struct drain *drain, struct cpu_stream *stream)
{
	const struct ftrace_layout *layout = drain->buffers->layout;
	int err = 0;

	while (!err && !stream->pending) {
		uint64_t from_ns = MAX(stream->cursor.time_ns, drain->buffers->drained_ns), count;
		bool lost;

		if (stream->opened == stream->filled)
			err = read_pages(stream, layout->page_size);
		if (err || !stream->filled)
			break;
		lost = page_open(&stream->cursor, layout, stream->pages + stream->opened, &count);
		stream->opened += layout->page_size;
		stream->pending = page_next(&stream->cursor);
		if (lost && drain->ops->loss)
			err = drain->ops->loss(drain->context, stream->cpu, from_ns,
					       stream->cursor.time_ns, count);
	}
	return err;
}

/* Hands over the stream's records, for as long as they are not later than until_ns. */
static int run_stream(const struct drain *drain, struct cpu_stream *stream, uint64_t until_ns)
{
	int err = 0;

	while (!err && stream->pending && stream->cursor.time_ns <= until_ns) {
		int more =
			drain->ops->records(drain->context, stream->cpu, &stream->cursor, until_ns);

		stream->pending = more > 0;
		err = more < 0 ? more : turn_page(drain, stream);
	}
	return err;
}

static uint64_t heap_time(const struct buffers *buffers, size_t at)
{
	return at < buffers->heap.count ? buffers->heap.items[at]->cursor.time_ns : UINT64_MAX;
}

static void sift_down(struct buffers *buffers, size_t at)
{
	for (;;) {
		size_t child = 2 * at + 1;
		struct cpu_stream *later;

		child += heap_time(buffers, child + 1) < heap_time(buffers, child);
		if (heap_time(buffers, child) >= heap_time(buffers, at))
			return;
		later = buffers->heap.items[at];
		buffers->heap.items[at] = buffers->heap.items[child];
		buffers->heap.items[child] = later;
		at = child;
	}
}

static int build_heap(const struct drain *drain)
{
	struct buffers *buffers = drain->buffers;
	int err = buffers_await_cpus(buffers) ? add_new_cpus(buffers) : 0;

	if (err)
		return err;
	buffers->heap.count = 0;
	vec_for_each(stream, &buffers->streams) {
		err = turn_page(drain, stream);
		if (err)
			return err;
		if (stream->pending && vec_push(&buffers->heap, stream))
			return -ENOMEM;
	}
	for (size_t at = buffers->heap.count / 2; at-- > 0;)
		sift_down(buffers, at);
	return 0;
}

int buffers_drain(struct buffers *buffers, uint64_t until_ns, const struct page_reader *ops,
		  void *context)
{
	const struct drain drain = { buffers, ops, context };
	int err = build_heap(&drain);

	while (!err && buffers->heap.count && heap_time(buffers, 0) <= until_ns) {
		struct cpu_stream *first = buffers->heap.items[0];
		uint64_t second_ns = MIN(heap_time(buffers, 1), heap_time(buffers, 2));

		err = run_stream(&drain, first, MIN(second_ns, until_ns));
		if (!first->pending)
			buffers->heap.items[0] = buffers->heap.items[--buffers->heap.count];
		sift_down(buffers, 0);
	}
	buffers->drained_ns = until_ns;
	return err;
}

/* The records that were read, including those that still wait in the stream's pages. */
static uint64_t count_read(const struct cpu_stream *stream, const struct ftrace_layout *layout)
{
	struct page_cursor cursor = stream->cursor;
	uint64_t lost;

	for (size_t next = stream->opened;; next += layout->page_size) {
		while (page_next(&cursor))
			continue;
		if (next == stream->filled)
			return cursor.count;
		page_open(&cursor, layout, stream->pages + next, &lost);
	}
}

int buffers_read_alone(const struct buffers *buffers, bool *alone)
{
	*alone = true;
	vec_for_each(stream, &buffers->streams) {
		uint64_t given_out;
		int err = count_given_out(buffers, stream->cpu, &given_out);

		if (err)
			return err;
		*alone &= given_out == count_read(stream, buffers->layout);
	}
	return 0;
}
