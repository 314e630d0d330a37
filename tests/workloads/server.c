/* A program of Documentation/recipes.md: one read in a hundred waits 20 ms for a pipe. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "tests/workloads/workload.h"

#define READS 1000
#define SLOW_EVERY 100

static int replies[2];
static sem_t requests;

static void *backend(void *unused)
{
	while (sem_wait(&requests) == 0) {
		usleep(first * 1000);
		must(write(replies[1], "", 1) == 1);
	}
	return unused;
}

static void *serve(void *unused)
{
	int cache = open("/dev/zero", O_RDONLY);
	char byte;

	prctl(PR_SET_NAME, "worker");
	for (int i = 1; i <= READS; i++) {
		if (i % SLOW_EVERY == 0)
			sem_post(&requests);
		must(read(i % SLOW_EVERY ? cache : replies[0], &byte, 1) == 1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	first = argc > 1 ? strtol(argv[1], NULL, 10) : 20;
	must(pipe(replies) == 0 && sem_init(&requests, 0, 0) == 0);
	must(pthread_create(&thread, NULL, backend, NULL) == 0);
	in_threads(1, serve);
	return 0;
}
