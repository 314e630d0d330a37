#include "util/ftrace/session/buffers.h"

#include <fcntl.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/cpuset.h"
#include "util/base/error.h"
#include "util/base/vec.h"
#include "util/ftrace/session/buffer_stats.h"
#include "util/state/tracefs.h"
#include "util/sys/sys.h"

/* Pages wait in this much memory, shared among the CPUs, before they go to the spools. */
#define QUEUE_BYTES (UINT64_C(64) << 20)
#define FILE_NAME_SIZE 64

struct cpu_stream {
	struct page_cursor cursor;
	bool pending; /* the cursor is at a record that is still to be handed over */
	uint32_t cpu;
	struct page_queue *queue;
	const char *pages; /* the batch that was last taken from it */
	size_t filled, opened; /* bytes of pages */
	uint64_t given_out; /* the kernel's last count of that, once the buffers are released */
	uint64_t skipped; /* records that it still counted as waiting then, but never gave out */
};

struct buffers {
	const struct session *session;
	const struct ftrace_layout *layout;
	int wake_set;
	bool released;
	struct spool_pool pool;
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
	uint64_t deadline_ns; /* on the monotonic clock; or 0 */
	bool overdue;
};

static int count_given_out(const struct buffers *buffers, uint32_t cpu, uint64_t *count)
{
	struct buffer_stats stats;
	int err = buffer_stats_read(buffers->session, cpu, &stats);

	if (!err)
		*count = stats.given_out;
	return err;
}

/* A reader's whole turn must fit, or it would spool while the decoder is idle. */
static size_t queue_bytes(const struct session *session)
{
	return MAX(QUEUE_BYTES / sysconf(_SC_NPROCESSORS_ONLN), 2 * session->wake_bytes);
}

static int open_pipe(const struct buffers *buffers, int cpu)
{
	char name[FILE_NAME_SIZE];
	struct session_file file;
	int fd;

	snprintf(name, sizeof(name), "per_cpu/cpu%d/trace_pipe_raw", cpu);
	file = session_file(buffers->session, name);
	fd = tracefs_open(file.name, O_RDONLY | O_NONBLOCK);
	if (fd == -EBUSY)
		return fail(EBUSY, "someone else is reading %s; stop that reader",
			    tracefs_path(file.name).text);
	return fd;
}

static int add_stream(struct buffers *buffers, int cpu)
{
	const struct page_queue_config config = { buffers->layout, &buffers->pool,
						  queue_bytes(buffers->session) };
	guarded(page_queue_destroy) struct page_queue *queue = NULL;
	autoclose int fd = open_pipe(buffers, cpu);
	struct cpu_stream *stream;
	int err = fd < 0 ? fd : wake_set_add(&buffers->wake_set, fd);

	if (err)
		return err;
	err = page_queue_create(&config, cpu, &fd, &queue);
	if (err)
		return err;
	stream = vec_add(&buffers->streams);
	if (!stream)
		return -ENOMEM;
	*stream = (struct cpu_stream){ .cpu = cpu, .queue = take_ptr(queue) };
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

int buffers_open(const struct session *session, struct buffers **opened)
{
	guarded(buffers_close) struct buffers *buffers = calloc(1, sizeof(*buffers));
	struct cpuset possible;
	int err;

	if (!buffers)
		return fail_nomem();
	buffers->session = session;
	buffers->layout = &session->layout;
	buffers->wake_set = -1;
	buffers->pool.memory_bytes = session->spare_memory_bytes;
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
	close_fd(&buffers->wake_set);
	vec_for_each(stream, &buffers->streams)
		page_queue_destroy(stream->queue);
	spool_pool_clear(&buffers->pool);
	vec_free(&buffers->streams);
	vec_free(&buffers->heap);
	free(buffers);
}

int buffers_employ(struct buffers *buffers, struct readers *readers)
{
	vec_for_each(stream, &buffers->streams)
		readers_assign(readers, stream->cpu, stream->queue);
	return buffers_wake_also(buffers, readers_wake_fd(readers));
}

int buffers_wake_fd(const struct buffers *buffers)
{
	return buffers->wake_set;
}

int buffers_wake_also(struct buffers *buffers, int fd)
{
	return wake_set_add(&buffers->wake_set, fd);
}

/* It then makes "global" the top level's clock at boot. */
bool buffers_local_clock_is_skewed(void)
{
	autofree char *clock = NULL;

	return tracefs_read_setting("trace_clock", &clock) == 0 && strcmp(clock, "global") == 0;
}

bool buffers_await_cpus(const struct buffers *buffers)
{
	return !buffers->released && buffers->streams.count < buffers->possible_cpus;
}

int buffers_now(const struct buffers *buffers, uint64_t *ns)
{
	struct buffer_stats stats;
	int err = buffer_stats_read(buffers->session, buffers->streams.items[0].cpu, &stats);

	if (err)
		return err;
	*ns = stats.now_ns;
	if (!stats.counts_time)
		return fail(EINVAL,
			    "the trace clock does not count time; was trace_clock changed?");
	return 0;
}

int buffers_count_lost(const struct buffers *buffers, uint64_t *lost)
{
	*lost = 0;
	vec_for_each(stream, &buffers->streams) {
		struct buffer_stats stats;
		int err = buffer_stats_read(buffers->session, stream->cpu, &stats);

		if (err)
			return err;
		*lost += stats.lost;
	}
	return 0;
}

char *buffers_take_refusal(const struct buffers *buffers)
{
	char *last = NULL;

	vec_for_each(stream, &buffers->streams) {
		char *refusal = page_queue_take_refusal(stream->queue);

		if (!refusal)
			continue;
		free(last);
		last = refusal;
	}
	return last;
}

uint64_t buffers_waiting(const struct buffers *buffers)
{
	uint64_t bytes = 0;

	vec_for_each(stream, &buffers->streams)
		bytes += page_queue_waiting(stream->queue);
	return bytes;
}

/* Returns FETCHED_NOTHING once the buffer is empty, and has then noted its last counts. */
static int empty_buffer(const struct buffers *buffers, struct cpu_stream *stream)
{
	struct buffer_stats stats;
	int outcome, err;

	do {
		do
			outcome = page_queue_fetch(stream->queue);
		while (outcome == FETCHED_SOME || outcome == FETCHED_LATEST);
		if (outcome != FETCHED_NOTHING)
			return outcome;
		err = buffer_stats_read(buffers->session, stream->cpu, &stats);
		if (err)
			return err;
		/* A writer that began before recording ended may only just have finished. */
		if (stats.waiting)
			outcome = page_queue_fetch(stream->queue);
	} while (outcome != FETCHED_NOTHING);
	stream->given_out = stats.given_out;
	stream->skipped = stats.waiting;
	return FETCHED_NOTHING;
}

int buffers_release(struct buffers *buffers, bool *released)
{
	*released = false;
	vec_for_each(stream, &buffers->streams) {
		int outcome = empty_buffer(buffers, stream);

		if (outcome != FETCHED_NOTHING)
			return MIN(outcome, 0);
	}
	vec_for_each(stream, &buffers->streams)
		page_queue_close(stream->queue);
	*released = buffers->released = true;
	return 0;
}

uint64_t buffers_count_skipped(const struct buffers *buffers)
{
	uint64_t count = 0;

	vec_for_each(stream, &buffers->streams)
		count += stream->skipped;
	return count;
}

static int take_batch(struct drain *drain, struct cpu_stream *stream)
{
	drain->overdue = drain->deadline_ns && clock_now_ns() > drain->deadline_ns;
	stream->opened = 0;
	return page_queue_take(stream->queue, &stream->pages, &stream->filled);
}

/* Moves to the first record of the next page that has one, unless the buffer is empty. */
static int turn_page(struct drain *drain, struct cpu_stream *stream)
{
	const struct ftrace_layout *layout = drain->buffers->layout;
	int err = 0;

	while (!err && !stream->pending) {
		uint64_t from_ns = MAX(stream->cursor.time_ns, drain->buffers->drained_ns), count;
		bool lost;

		if (stream->opened == stream->filled)
			err = take_batch(drain, stream);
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
static int run_stream(struct drain *drain, struct cpu_stream *stream, uint64_t until_ns)
{
	int err = 0;

	while (!err && !drain->overdue && stream->pending && stream->cursor.time_ns <= until_ns) {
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

static int build_heap(struct drain *drain)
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

static bool is_due(const struct buffers *buffers, uint64_t until_ns)
{
	return buffers->heap.count && heap_time(buffers, 0) <= until_ns;
}

int buffers_drain(struct buffers *buffers, struct drain_goal goal, const struct page_reader *ops,
		  void *context, uint64_t *drained_ns)
{
	struct drain drain = { buffers, ops, context };
	uint64_t until_ns = goal.until_ns;
	int err = build_heap(&drain);

	if (goal.work_ns)
		drain.deadline_ns = clock_now_ns() + goal.work_ns;
	while (!err && !drain.overdue && is_due(buffers, until_ns)) {
		struct cpu_stream *first = buffers->heap.items[0];
		uint64_t second_ns = MIN(heap_time(buffers, 1), heap_time(buffers, 2));

		err = run_stream(&drain, first, MIN(second_ns, until_ns));
		if (!first->pending)
			buffers->heap.items[0] = buffers->heap.items[--buffers->heap.count];
		sift_down(buffers, 0);
	}
	buffers->drained_ns = is_due(buffers, until_ns) ? heap_time(buffers, 0) - 1 : until_ns;
	*drained_ns = buffers->drained_ns;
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
		uint64_t given_out = stream->given_out;
		int err = buffers->released ? 0 : count_given_out(buffers, stream->cpu, &given_out);

		if (err)
			return err;
		/* Asked last, so that it shows any fetch that the kernel's count includes. */
		if (!page_queue_waiting(stream->queue))
			*alone &= given_out == count_read(stream, buffers->layout);
	}
	return 0;
}
