/*
 * Usage: relays CHAINS MICROSECONDS
 *
 * Runs chains of threads, each of which sleeps that long, starts the next and exits. It prints a
 * line and reads one. Then each chain calls getpgid and takes a page fault in touch(), 100 times,
 * after which it prints and reads another line.
 */
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define ROUNDS 100
#define WARM_UP_US 200000

static pthread_attr_t small_and_detached;
static atomic_bool finishing;
static sem_t finished;

static __attribute__((noinline, used)) void touch(const volatile char *page)
{
	(void)*page;
}

static void *run_leg(void *pages)
{
	pthread_t next;

	usleep(second);
	if (!finishing) {
		must(pthread_create(&next, &small_and_detached, run_leg, pages) == 0);
		return NULL;
	}
	call_getpgid(ROUNDS);
	for (int i = 0; i < ROUNDS; i++)
		touch((char *)pages + i * getpagesize());
	sem_post(&finished);
	return NULL;
}

int main(int argc, char **argv)
{
	size_t size = (size_t)ROUNDS * getpagesize();

	must(argc == 3);
	first = strtol(argv[1], NULL, 10);
	second = strtol(argv[2], NULL, 10);
	sem_init(&finished, 0, 0);
	pthread_attr_init(&small_and_detached);
	pthread_attr_setdetachstate(&small_and_detached, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&small_and_detached, 1 << 17);
	for (long i = 0; i < first; i++) {
		char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		pthread_t thread;

		must(pages != MAP_FAILED);
		madvise(pages, size, MADV_NOHUGEPAGE);
		must(pthread_create(&thread, &small_and_detached, run_leg, pages) == 0);
	}
	/* By then the threads reuse their stacks, and take no more faults. */
	usleep(WARM_UP_US);
	await_line();
	finishing = true;
	for (long i = 0; i < first; i++)
		sem_wait(&finished);
	await_line();
	return 0;
}
