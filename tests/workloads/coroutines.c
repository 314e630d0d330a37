/*
 * 20 coroutines each call outer() 50 times, which calls work(), which yields once. The argument
 * says where their stacks are: on the "heap", in "arrays" on main's stack, or on the heap while two
 * "threads" take turns to run them. One more coroutine is left in the middle of stays().
 * A second argument gives another total of calls than 1000.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define OPAQUE __attribute__((noipa))
#define COUNT 20
#define STACK_SIZE 65536

static ucontext_t scheduler, contexts[COUNT + 1];
static pthread_barrier_t turn;
static int current;
static long calls_each = 50;
static long sum;

static void yield(void)
{
	swapcontext(&contexts[current], &scheduler);
}

OPAQUE int work(int n)
{
	yield();
	return n + 1;
}

OPAQUE int outer(int n)
{
	return work(n) + 1;
}

OPAQUE void stays(void)
{
	yield();
	abort();
}

static void body(void)
{
	for (int i = 0; i < calls_each; i++) {
		int result = outer(i);

		sum += result;
	}
}

static void make(int index, void (*function)(void), char *stack)
{
	getcontext(&contexts[index]);
	contexts[index].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	contexts[index].uc_link = &scheduler;
	makecontext(&contexts[index], function, 0);
}

static OPAQUE void resume(int index)
{
	current = index;
	swapcontext(&scheduler, &contexts[index]);
}

static void resume_all(void)
{
	for (int i = 0; i < COUNT; i++)
		resume(i);
}

static void *take_turns(void *is_second)
{
	for (int round = 0; round <= calls_each; round++) {
		if (round % 2 == !!is_second)
			resume_all();
		pthread_barrier_wait(&turn);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "heap";
	char arrays[COUNT][STACK_SIZE];
	pthread_t second;

	if (argc > 2)
		calls_each = strtol(argv[2], NULL, 10) / COUNT;
	for (int i = 0; i < COUNT; i++)
		make(i, body, strcmp(how, "arrays") == 0 ? arrays[i] : malloc(STACK_SIZE));
	make(COUNT, stays, malloc(STACK_SIZE));
	resume(COUNT);
	if (strcmp(how, "threads") == 0) {
		pthread_barrier_init(&turn, NULL, 2);
		pthread_create(&second, NULL, take_turns, &turn);
		take_turns(NULL);
		pthread_join(second, NULL);
	} else {
		for (int round = 0; round <= calls_each; round++)
			resume_all();
	}
	printf("%ld\n", sum);
	return 0;
}
