/*
 * Makes a known number of calls to known kernel functions. Run it without arguments for the list.
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *call_in_thread(void *unused)
{
	call_getpgid(second);
	return unused;
}

static void loop(void)
{
	call_getpgid(first);
}

/* On a counted clock, each tick of an even loop can land at about the same place in it. */
static void uneven(void)
{
	for (long call = 0; call < first; call++) {
		call_getpgid(1);
		for (volatile long pause = random() % 8; pause > 0; pause--)
			continue;
	}
}

static void threads(void)
{
	in_threads(first, call_in_thread);
}

static pthread_barrier_t started, finished;
static long began_ns, ended_ns;

/* Each thread is known to a tracer before the clock starts, and none exits before it stops. */
static void *call_on_the_clock(void *unused)
{
	long unset = 0;

	call_getpgid(1);
	pthread_barrier_wait(&started);
	__atomic_compare_exchange_n(&began_ns, &unset, now_ns(), 0, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	call_getpgid(second - 1);
	__atomic_store_n(&ended_ns, now_ns(), __ATOMIC_RELAXED);
	pthread_barrier_wait(&finished);
	return unused;
}

static void timed(void)
{
	pthread_barrier_init(&started, NULL, first);
	pthread_barrier_init(&finished, NULL, first);
	if (first == 1)
		call_on_the_clock(NULL);
	else
		in_threads(first, call_on_the_clock);
	printf("took %ld\n", ended_ns - began_ns);
}

/* Two threads pass a byte back and forth, so each read waits for a moment. */
static void volley(int from, int to)
{
	char byte = 0;

	for (long i = 0; i < second; i++)
		must(write(to, &byte, 1) == 1 && read(from, &byte, 1) == 1);
}

static void *return_volleys(void *ends)
{
	char byte;

	for (long i = 0; i < second; i++)
		must(read(((int *)ends)[0], &byte, 1) == 1 &&
		     write(((int *)ends)[1], &byte, 1) == 1);
	return NULL;
}

static void *play_volleys(void *unused)
{
	int there[2], back[2], ends[2];
	pthread_t partner;

	must(pipe(there) == 0 && pipe(back) == 0);
	ends[0] = there[0];
	ends[1] = back[1];
	must(pthread_create(&partner, NULL, return_volleys, ends) == 0);
	volley(back[0], there[1]);
	pthread_join(partner, NULL);
	return unused;
}

static void volleys(void)
{
	long began = now_ns();

	in_threads(first, play_volleys);
	printf("took %ld\n", now_ns() - began);
}

static void children(void)
{
	for (long i = 0; i < first; i++) {
		if (fork() == 0) {
			call_getpgid(second);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		;
}

static void sleeps(void)
{
	for (long i = 0; i < first; i++) {
		struct timespec time = { second / 1000, second % 1000 * 1000000 };
		long began = now_ns();

		syscall(SYS_nanosleep, &time, NULL);
		printf("%ld\n", now_ns() - began);
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "loop", loop, "N: N calls of getpgid" },
		{ "uneven", uneven, "N: the same, with short pauses of random length" },
		{ "timed", timed,
		  "T N: N calls in each of T threads, printing the ns that those took" },
		{ "threads", threads, "T N: N calls in each of T threads" },
		{ "volleys", volleys,
		  "P N: P pairs of threads pass a byte there and back N times, printing the ns" },
		{ "children", children, "C N: N calls in each of C children" },
		{ "sleeps", sleeps, "N MS: N calls of nanosleep, printing the ns that each took" },
		{},
	};

	return run_mode(argc, argv, modes);
}
