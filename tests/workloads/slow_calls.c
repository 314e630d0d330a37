/* Slow and stuck calls with known callers. Like a distribution's programs, it has no frame
 * pointers. */
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <time.h>

#include "tests/workloads/workload.h"

#define kept __attribute__((noipa))

/* After a call, this keeps the compiler from turning it into a jump. */
#define stay() __asm__ volatile("")

static int requests[2];
static atomic_bool released;

static kept void nap(long ms)
{
	struct timespec time = { ms / 1000, ms % 1000 * 1000000 };

	if (ms)
		syscall(SYS_nanosleep, &time, NULL);
	else
		syscall(SYS_nanosleep, NULL, NULL);
	stay();
}

/* The buffer's middle pages are never touched. */
static kept void handle(long ms)
{
	char buffer[9000];

	nap(ms);
	__asm__ volatile("" : : "r"(buffer) : "memory");
}

static kept void serve(void)
{
	for (long i = 0; i < first; i++) {
		for (int quick = 0; quick < 10; quick++)
			handle(0);
		handle(second);
	}
}

static kept void naps(void)
{
	serve();
	stay();
}

static void naps_then_exec(void)
{
	serve();
	execlp("true", "true", NULL);
	must(!"execlp");
}

static void flood(void)
{
	for (long i = 0; i < first; i++)
		nap(0);
	nap(second);
}

static kept void fetch(void)
{
	char byte;

	syscall(SYS_readv, requests[0], &(struct iovec){ &byte, 1 }, 1);
	stay();
}

static kept void *early_reader(void *unused)
{
	fetch();
	stay();
	return unused;
}

static kept void *late_reader(void *unused)
{
	fetch();
	stay();
	return unused;
}

static kept void spin(void)
{
	volatile long turns = 0;

	while (!released)
		turns = turns + 1;
}

static kept void *spinner(void *unused)
{
	spin();
	stay();
	return unused;
}

static kept void leave(jmp_buf *to)
{
	if (to)
		longjmp(*to, 1);
}

static kept void *leaver(void *unused)
{
	jmp_buf to;
	char byte;

	if (!setjmp(to))
		leave(&to);
	must(read(requests[0], &byte, 1) >= 0);
	return unused;
}

static void stuck(void)
{
	void *(*const work[])(void *) = { early_reader, late_reader, leaver, spinner };
	pthread_t threads[4];

	must(pipe(requests) == 0);
	for (int i = 0; i < 4; i++) {
		must(pthread_create(&threads[i], NULL, work[i], NULL) == 0);
		if (i == 0)
			await_line();
	}
	await_line();
	released = 1;
	close(requests[1]);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "naps", naps, "N MS: N sleeps of MS, each after 10 that fail at once" },
		{ "exec", naps_then_exec, "N MS: the same, and then execve" },
		{ "flood", flood, "N MS: N sleeps that fail at once, and one of MS" },
		{ "stuck", stuck,
		  ": a thread blocks; after a line, others block, spin and longjmp; a line ends them" },
		{},
	};

	return run_mode(argc, argv, modes);
}
