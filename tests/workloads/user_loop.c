/* Usage: user_loop FUNCTION CALLS. Calls one function in a loop, and prints "took NS". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OPAQUE __attribute__((noipa))

static long stored = 1;

/* Only arithmetic on registers. */
OPAQUE long tiny(long n)
{
	return n + 1;
}

OPAQUE long leaf(long n)
{
	return stored += n;
}

static OPAQUE long callee(long n)
{
	return n ^ 1;
}

/* It begins by saving a register. */
OPAQUE long prologue(long n)
{
	return callee(n) + n;
}

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	long (*function)(long) = prologue;
	long long began;

	if (argc != 3)
		return 2;
	if (strcmp(argv[1], "tiny") == 0)
		function = tiny;
	if (strcmp(argv[1], "leaf") == 0)
		function = leaf;
	/* The first call sets the process up for uprobes. */
	function(0);
	began = now_ns();
	for (long left = atol(argv[2]) - 1; left > 0; left--)
		function(left);
	printf("took %lld\n", now_ns() - began);
	return 0;
}
