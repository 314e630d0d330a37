#include "util/ftrace/session/readers.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "util/base/clock.h"
#include "util/base/cpuset.h"
#include "util/base/error.h"
#include "util/base/interrupt.h"

#define STACK_BYTES (256 << 10)
/* After this many batches in a row, a reader wakes the decoder though it has not caught up. */
#define TURN_BATCHES 64
/* A reader that was woken for little rests for this long, so that it can never hog its CPU. */
#define REST_MS 1
#define JOIN_RETRY_NS (10 * NS_PER_MS)

struct reader {
	struct readers *all;
	uint32_t cpu;
	pthread_t thread;
	pid_t tid;
	sem_t assigned;
	struct page_queue *queue; /* stays NULL if the run ends before it has begun */
};

struct readers {
	/* The CPUs that ptool may run on, which isolated ones are not among. */
	struct cpuset allowed;
	sem_t started;
	int stop_fd, wake_fd;
	pid_list tids;
	size_t count;
	struct reader each[];
};

static void run_on(pthread_t thread, const struct cpuset *cpus)
{
	/* This fails only if they are all offline, and the thread then runs where it can. */
	pthread_setaffinity_np(thread, sizeof(*cpus), (const cpu_set_t *)cpus);
}

/*
 * Sleeps until the buffer has filled, or returns false at the end of the run. The thread is bound
 * to its CPU only meanwhile: once it holds the queue's lock, a real-time task must not keep it
 * waiting.
 */
static bool await_pages(const struct reader *reader)
{
	const struct readers *all = reader->all;
	struct pollfd fds[] = { { all->stop_fd, POLLIN },
				{ page_queue_fd(reader->queue), POLLIN } };
	struct cpuset home = {};

	if (cpuset_has(&all->allowed, reader->cpu)) {
		cpuset_add(&home, reader->cpu);
		run_on(pthread_self(), &home);
	}
	TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1));
	run_on(pthread_self(), &all->allowed);
	return !fds[0].revents && fds[1].revents & POLLIN;
}

/* Returns false if the reader is to end. The decoder's thread meets an error again, and reports it.
 */
static bool take_turn(const struct reader *reader)
{
	int outcome, batches = 0;

	do
		outcome = page_queue_fetch(reader->queue);
	while (outcome == FETCHED_SOME && ++batches < TURN_BATCHES);
	eventfd_write(reader->all->wake_fd, 1);
	if (outcome == FETCH_HAS_NO_ROOM)
		return page_queue_await_room(reader->queue);
	/* An old kernel wakes it for any record, such as that of its own going to sleep. */
	if (!batches)
		poll(&(struct pollfd){ reader->all->stop_fd, POLLIN }, 1, REST_MS);
	return outcome >= 0;
}

/*
 * On another CPU than its own, a reader in real time would not hold its writers up, and could
 * starve the decoder. A cgroup can forbid real-time tasks too.
 */
static void raise_priority(const struct reader *reader)
{
	const struct sched_param lowest = { sched_get_priority_min(SCHED_FIFO) };

	setpriority(PRIO_PROCESS, 0, READER_NICE);
	if (cpuset_has(&reader->all->allowed, reader->cpu))
		pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest);
}

static void *run_reader(void *context)
{
	struct reader *reader = context;
	char name[16];

	snprintf(name, sizeof(name), "ptool-read/%u", reader->cpu % 10000);
	pthread_setname_np(pthread_self(), name);
	reader->tid = gettid();
	sem_post(&reader->all->started);
	TEMP_FAILURE_RETRY(sem_wait(&reader->assigned));
	if (!reader->queue)
		return NULL;
	raise_priority(reader);
	while (await_pages(reader) && take_turn(reader))
		continue;
	return NULL;
}

static int add_reader(struct readers *readers, uint32_t cpu)
{
	struct reader *reader = &readers->each[readers->count];
	int err;

	*reader = (struct reader){ .all = readers, .cpu = cpu };
	sem_init(&reader->assigned, 0, 0);
	err = start_thread_without_signals(&reader->thread, STACK_BYTES, run_reader, reader);
	if (err)
		return fail(err, "cannot start a thread to read the trace of CPU %u: %m", cpu);
	readers->count++;
	return 0;
}

static int collect_tids(struct readers *readers)
{
	for (size_t i = 0; i < readers->count; i++)
		TEMP_FAILURE_RETRY(sem_wait(&readers->started));
	for (size_t i = 0; i < readers->count; i++) {
		if (vec_push(&readers->tids, readers->each[i].tid))
			return -ENOMEM;
	}
	return 0;
}

int readers_start(struct readers **started)
{
	guarded(readers_stop) struct readers *readers = NULL;
	struct cpuset online;
	int err = cpuset_online(&online);

	if (err)
		return err;
	readers = calloc(1, sizeof(*readers) + cpuset_count(&online) * sizeof(struct reader));
	if (!readers)
		return fail_nomem();
	sem_init(&readers->started, 0, 0);
	readers->stop_fd = eventfd(0, EFD_CLOEXEC);
	readers->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (readers->stop_fd < 0 || readers->wake_fd < 0 ||
	    sched_getaffinity(0, sizeof(readers->allowed), (cpu_set_t *)&readers->allowed))
		return fail(errno, "cannot set up the threads that read the trace: %m");
	cpuset_for_each(cpu, &online) {
		err = add_reader(readers, cpu);
		if (err)
			return err;
	}
	err = collect_tids(readers);
	if (!err)
		*started = take_ptr(readers);
	return err;
}

/* A real-time task may have the CPU that the reader is bound to, or is just binding itself to. */
static void join(const struct reader *reader)
{
	for (;;) {
		const struct timespec retry = clock_timespec(clock_now_ns() + JOIN_RETRY_NS);

		if (pthread_clockjoin_np(reader->thread, NULL, CLOCK_MONOTONIC, &retry) !=
		    ETIMEDOUT)
			return;
		pthread_setschedparam(reader->thread, SCHED_OTHER, &(struct sched_param){});
		run_on(reader->thread, &reader->all->allowed);
	}
}

void readers_stop(struct readers *readers)
{
	if (!readers)
		return;
	eventfd_write(readers->stop_fd, 1);
	for (struct reader *reader = readers->each; reader < readers->each + readers->count;
	     reader++) {
		if (reader->queue)
			page_queue_end_waits(reader->queue);
		else
			sem_post(&reader->assigned);
	}
	for (size_t i = 0; i < readers->count; i++)
		join(&readers->each[i]);
	close_fd(&readers->stop_fd);
	close_fd(&readers->wake_fd);
	vec_free(&readers->tids);
	free(readers);
}

const pid_list *readers_tids(const struct readers *readers)
{
	return &readers->tids;
}

void readers_assign(struct readers *readers, uint32_t cpu, struct page_queue *queue)
{
	for (struct reader *reader = readers->each; reader < readers->each + readers->count;
	     reader++) {
		if (reader->cpu != cpu)
			continue;
		reader->queue = queue;
		sem_post(&reader->assigned);
	}
}

int readers_wake_fd(const struct readers *readers)
{
	return readers->wake_fd;
}

void readers_acknowledge(const struct readers *readers)
{
	eventfd_read(readers->wake_fd, &(eventfd_t){ 0 });
}
