/*
 * Usage: faults STEP...
 *
 * Takes an exact number of page faults in touch(), which "-e page-faults -c 1" samples one by one.
 *
 *   touch=N     N faults
 *   threads=N   N faults in each of 4 new threads
 *   children=N  N faults in each of 4 new processes
 *   idler=N     start a thread that takes N faults when "finish" comes
 *   relay=N     the same, but until then it keeps handing over to a new thread
 *   finish      let those threads take their faults, and wait for that
 *   cpu=N       move to CPU N
 *   spin=MS     use that much CPU time
 *   work=N      do N million rounds of arithmetic; print their CPU time and elapsed time, in ns
 *   retire=N    run a loop of exactly N instructions; N is even
 *   say, hear   print a line; read one
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/clock.h"

#define FAMILY 4
#define RELAY_US 300

static sem_t go, done;
static atomic_bool finishing;
static int waiting;

static __attribute__((noinline, used)) void touch(volatile char *pages, long count, long size)
{
	for (long i = 0; i < count; i++)
		pages[i * size] = 1;
}

static __attribute__((noinline, used)) void take_faults(long count)
{
	long page = getpagesize();
	char *pages = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (pages == MAP_FAILED)
		abort();
	madvise(pages, count * page, MADV_NOHUGEPAGE);
	/* A new process has yet to fault the code in, and that must not happen inside touch(). */
	(void)*(volatile char *)touch;
	touch(pages, count, page);
	munmap(pages, count * page);
}

static void start_thread(void *(*work)(void *), long *count)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, count) || pthread_detach(thread))
		abort();
}

static void *work_now(void *count)
{
	take_faults(*(long *)count);
	sem_post(&done);
	return NULL;
}

static void *idle(void *count)
{
	sem_wait(&go);
	return work_now(count);
}

static void *relay(void *count)
{
	usleep(RELAY_US);
	if (finishing)
		return idle(count);
	start_thread(relay, count);
	return NULL;
}

static void finish(void)
{
	finishing = true;
	for (; waiting; waiting--) {
		sem_post(&go);
		sem_wait(&done);
	}
}

static void in_children(long count)
{
	for (int i = 0; i < FAMILY; i++) {
		if (fork() == 0) {
			take_faults(count);
			_exit(0);
		}
		wait(NULL);
	}
}

static void move_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		abort();
}

static __attribute__((noinline, used)) void compute(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		continue;
}

static __attribute__((noinline, used)) void retire(long instructions)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 2; b.gt 1b" : "+r"(instructions) : : "cc");
#else
	__asm__ volatile("1: sub $2, %0; jg 1b" : "+r"(instructions) : : "cc");
#endif
}

static void spin(long ms)
{
	uint64_t end = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ms * NS_PER_MS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		compute(100000);
}

static void work(long millions)
{
	uint64_t own = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), start = clock_now_ns();

	compute(millions * 1000000);
	printf("%lu %lu\n", (unsigned long)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - own),
	       (unsigned long)(clock_now_ns() - start));
}

static void take_step(const char *step, long *count)
{
	if (strcmp(step, "touch") == 0) {
		take_faults(*count);
	} else if (strcmp(step, "threads") == 0) {
		for (int i = 0; i < FAMILY; i++) {
			start_thread(work_now, count);
			sem_wait(&done);
		}
	} else if (strcmp(step, "children") == 0) {
		in_children(*count);
	} else if (strcmp(step, "idler") == 0 || strcmp(step, "relay") == 0) {
		start_thread(*step == 'i' ? idle : relay, count);
		waiting++;
	} else if (strcmp(step, "finish") == 0) {
		finish();
	} else if (strcmp(step, "cpu") == 0) {
		move_to(*count);
	} else if (strcmp(step, "spin") == 0) {
		spin(*count);
	} else if (strcmp(step, "work") == 0) {
		work(*count);
	} else if (strcmp(step, "retire") == 0) {
		retire(*count);
	} else if (strcmp(step, "say") == 0) {
		puts("");
		fflush(stdout);
	} else if (strcmp(step, "hear") != 0 || getchar() == EOF) {
		exit(1);
	}
}

int main(int argc, char **argv)
{
	static long counts[64];

	sem_init(&go, 0, 0);
	sem_init(&done, 0, 0);
	for (int i = 1; i < argc && i < 64; i++) {
		char *value = argv[i], *step = strsep(&value, "=");

		counts[i] = value ? strtol(value, NULL, 10) : 0;
		take_step(step, &counts[i]);
	}
	return 0;
}
