/*
 * Calls functions of every shape that is hard to time, each a known number of times, and prints a
 * sum of their results. The shapes that depend on a compiler's mood are written in assembly.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __aarch64__
#include "tests/workloads/user_shapes_arm64.h"
#else
#include "tests/workloads/user_shapes_x86.h"
#endif

#define CALLS 10
#define OPAQUE __attribute__((noipa))

long timed_empty(long), timed_tail(long), timed_branch(long), timed_loop(long), timed_table(long);
long timed_cold(long), timed_locked(long), timed_split(long), timed_pointer(long),
	timed_import(long);
long timed_entered(long), enters(long);
long split_part(long) __asm__("timed_split.part.0");
long slow_tail(long), slow_import(long), slow_pointer(long), data_inside(long);

OPAQUE long next(long n)
{
	return n + 1;
}

OPAQUE long nap(long us)
{
	return usleep(us);
}

long (*next_pointer)(long) = next, (*nap_pointer)(long) = nap;

static long picked(long n)
{
	return 2 * n;
}

static long (*pick(void))(long)
{
	return picked;
}

long timed_ifunc(long) __attribute__((ifunc("pick")));

OPAQUE long timed_deep(long depth)
{
	long below = depth > 1 ? timed_deep(depth - 1) : 0;

	__asm__ volatile("" : "+r"(below));
	return below + 1;
}

static jmp_buf escape;

OPAQUE long timed_longjmp(long n)
{
	if (n & 1)
		longjmp(escape, 1);
	return n;
}

OPAQUE long timed_shared(long n)
{
	return n;
}

static void *call_shared(void *unused)
{
	for (long i = 0; i < CALLS; i++)
		timed_shared(i);
	return unused;
}

static OPAQUE long try_longjmp(long n)
{
	return setjmp(escape) ? -1 : timed_longjmp(n);
}

static void shapes(void)
{
	pthread_t threads[4];
	long sum = 0;

	for (long i = 0; i < CALLS; i++) {
		timed_empty(i);
		sum += timed_tail(i) + timed_branch(i) + timed_import(-i) + timed_pointer(i);
		sum += timed_loop(i) + timed_locked(i) + timed_cold(i) + timed_table(i);
		sum += timed_split(i) + split_part(i) + timed_ifunc(i) + timed_deep(100);
		sum += try_longjmp(i) + data_inside(i) + timed_entered(i) + enters(i);
	}
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, call_shared, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < 4; i++) {
		if (fork() == 0)
			_exit(call_shared(NULL) != NULL);
		wait(NULL);
	}
	printf("%ld\n", sum);
}

/* The same calls on a stack that is not the thread's. */
static void shapes_elsewhere(void)
{
	static ucontext_t home, away;
	static char stack[1 << 17];

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, shapes, 0);
	swapcontext(&home, &away);
}

static void naps(void)
{
	for (int i = 0; i < 3; i++) {
		slow_tail(20000);
		slow_import(30000);
		slow_pointer(40000);
	}
}

/* Waits for a byte of input first, so that start-up is not counted, and for more at the end. */
static OPAQUE void library(void)
{
	void *(*volatile allocate)(size_t) = malloc;
	size_t (*volatile length)(const char *) = strlen;
	char byte;

	free(allocate(1));
	if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) != 1)
		abort();
	for (long i = 0; i < 100; i++) {
		free(allocate(i + 1));
		length("ptool");
		timed_import(i);
		timed_tail(i);
	}
	_exit(write(STDOUT_FILENO, "done\n", 5) != 5 || read(STDIN_FILENO, &byte, 1) < 0);
}

static void *outlive(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	library();
	return NULL;
}

static void headless(void)
{
	static pthread_t main_thread, thread;

	main_thread = pthread_self();
	pthread_create(&thread, NULL, outlive, &main_thread);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "naps") == 0)
		naps();
	else if (argc > 1 && strcmp(argv[1], "library") == 0)
		library();
	else if (argc > 1 && strcmp(argv[1], "headless") == 0)
		headless();
	else if (argc > 1 && strcmp(argv[1], "elsewhere") == 0)
		shapes_elsewhere();
	else
		shapes();
	return 0;
}
