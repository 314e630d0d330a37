/*
 * The lock of stderr guards all that is here. The notes take it too, and the C library frees it in
 * the child of a fork.
 */
#include "util/base/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/interrupt.h"
#include "util/base/log.h"

#define DELAY_NS (NS_PER_SEC / 2)
#define PERIOD_NS (NS_PER_SEC / 10)

struct progress_step {
	struct progress_step *older;
	const struct progress *progress; /* or NULL */
	char what[160];
};

/* The thread that shows the steps. It runs for as long as there are any. */
struct ticker {
	pthread_t thread;
	pid_t tid;
	sem_t started, stop;
	uint64_t began_ns;
	bool has_shown;
};

static struct progress_step *newest;
static struct ticker *running;
static unsigned int terminal_users;
static uint64_t quiet_until_ns;

/* The terminal then belongs to the shell, or to another job. */
static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void show_newest(struct ticker *ticker)
{
	uint64_t now_ns = clock_now_ns(), seconds = (now_ns - ticker->began_ns) / NS_PER_SEC;
	uint64_t total;

	if (ticker != running || terminal_users || now_ns < quiet_until_ns || is_in_background())
		return;
	total = newest->progress ? newest->progress->total : 0;
	if (total)
		log_status("%s: %" PRIu64 "%%, %" PRIu64 " s", newest->what,
			   MIN(newest->progress->done * 100 / total, 100), seconds);
	else
		log_status("%s: %" PRIu64 " s", newest->what, seconds);
	ticker->has_shown = true;
}

/* False if the ticker was told to stop meanwhile. */
static bool sleep_for(struct ticker *ticker, uint64_t ns)
{
	struct timespec until = clock_timespec(clock_now_ns() + ns);

	return sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &until) != 0;
}

static void *tick(void *argument)
{
	struct ticker *ticker = argument;

	ticker->tid = gettid();
	sem_post(&ticker->started);
	for (uint64_t ns = DELAY_NS; sleep_for(ticker, ns); ns = PERIOD_NS) {
		flockfile(stderr);
		show_newest(ticker);
		funlockfile(stderr);
	}
	return NULL;
}

/* NULL if no thread can be had. The steps are then not shown. */
static struct ticker *ticker_start(void)
{
	autofree struct ticker *ticker = calloc(1, sizeof(*ticker));

	if (!ticker)
		return NULL;
	ticker->began_ns = clock_now_ns();
	sem_init(&ticker->started, 0, 0);
	sem_init(&ticker->stop, 0, 0);
	if (start_thread_without_signals(&ticker->thread, 0, tick, ticker))
		return NULL;
	TEMP_FAILURE_RETRY(sem_wait(&ticker->started));
	return take_ptr(ticker);
}

static void ticker_stop(struct ticker *ticker)
{
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	if (ticker->has_shown)
		log_status_clear();
	sem_destroy(&ticker->started);
	sem_destroy(&ticker->stop);
	free(ticker);
}

static void add_step(struct progress_step *step)
{
	flockfile(stderr);
	if (!newest && !(terminal_users & TERMINAL_COMMAND))
		running = ticker_start();
	step->older = newest;
	newest = step;
	funlockfile(stderr);
}

struct progress_step *progress_begin(const struct progress *progress, const char *fmt, ...)
{
	int saved_errno = errno;
	struct progress_step *step = log_has_status_line() ? malloc(sizeof(*step)) : NULL;
	va_list args;

	if (step) {
		step->progress = progress;
		va_start(args, fmt);
		vsnprintf(step->what, sizeof(step->what), fmt, args);
		va_end(args);
		add_step(step);
	}
	errno = saved_errno;
	return step;
}

/* The steps of different threads end in any order. */
void progress_end(struct progress_step *step)
{
	struct progress_step **link = &newest;
	struct ticker *idle = NULL;
	int saved_errno = errno;

	if (!step)
		return;
	flockfile(stderr);
	while (*link != step)
		link = &(*link)->older;
	*link = step->older;
	if (!newest)
		idle = take_ptr(running);
	funlockfile(stderr);
	if (idle)
		ticker_stop(idle);
	free(step);
	errno = saved_errno;
}

pid_t progress_thread_id(void)
{
	pid_t tid;

	flockfile(stderr);
	tid = running ? running->tid : 0;
	funlockfile(stderr);
	return tid;
}

void progress_lend_terminal(enum terminal_user user)
{
	flockfile(stderr);
	terminal_users |= user;
	log_status_clear();
	funlockfile(stderr);
}

void progress_take_terminal_back(enum terminal_user user)
{
	flockfile(stderr);
	terminal_users &= ~user;
	quiet_until_ns = clock_now_ns() + DELAY_NS;
	funlockfile(stderr);
}
