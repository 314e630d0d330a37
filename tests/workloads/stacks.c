/*
 * Spends its time under known stacks, and has no frame pointers: in a recursion, in inlined
 * functions, in a callback from the C library, in the vDSO and in a signal handler.
 * Usage: stacks MILLISECONDS [COUNT], for that much CPU time in each of the first COUNT of these.
 */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline, noclone))
#define INLINE inline __attribute__((always_inline))
/* After a call, so that it does not become a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static volatile unsigned long sum;

static NOINLINE void spin(void)
{
	for (int i = 0; i < 20000; i++)
		sum += i;
}

static NOINLINE void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		spin();
	KEEP_FRAME();
}

static NOINLINE void recursing(void)
{
	descend(3);
	descend(1);
	KEEP_FRAME();
}

static INLINE void inner(void)
{
	spin();
	KEEP_FRAME();
}

static INLINE void outer(void)
{
	inner();
	for (int i = 0; i < 10000; i++)
		sum += i;
}

static NOINLINE void inlining(void)
{
	outer();
	KEEP_FRAME();
}

static NOINLINE int compare(const void *left, const void *right)
{
	spin();
	return *(const int *)left - *(const int *)right;
}

static NOINLINE void sorting(void)
{
	int numbers[] = { 3, 1, 4, 2 };

	qsort(numbers, 4, sizeof(*numbers), compare);
	KEEP_FRAME();
}

static NOINLINE void on_signal(int signal __attribute__((unused)))
{
	spin();
	KEEP_FRAME();
}

static NOINLINE void signalling(void)
{
	raise(SIGUSR1);
	KEEP_FRAME();
}

static NOINLINE void timing(void)
{
	struct timespec now;

	for (int i = 0; i < 2000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

static NOINLINE void repeat(void (*work)(void), long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		work();
}

int main(int argc, char **argv)
{
	static void (*const works[])(void) = { recursing, inlining, sorting, timing, signalling };
	size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : SIZE_MAX;

	if (argc < 2)
		return 2;
	signal(SIGUSR1, on_signal);
	for (size_t i = 0; i < count && i < sizeof(works) / sizeof(*works); i++)
		repeat(works[i], atol(argv[1]));
	return 0;
}
