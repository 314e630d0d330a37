/* What the test traces are of. The argument is the number of rounds; 0 calls the vDSO. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/intel_pt/shapes.h"

static jmp_buf escape;
static volatile unsigned long sink;

static unsigned long bail_out(unsigned long n)
{
	sink += n;
	longjmp(escape, 1);
}

static int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

static __attribute__((noinline)) void round_of_work(unsigned long n)
{
	char text[32];
	int length = snprintf(text, sizeof(text), "%lx", sink);

	qsort(text, length, 1, compare);
	sink += shape_loop(n) + shape_switch(n) + shape_straight(n);
	/* Now and then deeper than the stack that returns are compressed against. */
	sink += shape_descend(n % 4 ? 3 : 80, shape_switch);
	if (n % 5 == 0)
		sink += getppid() > 0;
}

static __attribute__((noinline)) void unwind(void)
{
	if (!setjmp(escape))
		shape_descend(4, bail_out);
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;

	for (unsigned long n = 0; n < rounds; n++) {
		round_of_work(n);
		if (n == rounds / 2)
			unwind();
	}
	return !rounds && time(NULL) < 0;
}
