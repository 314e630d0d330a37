/* Makes a known number of calls to known kernel functions. Run it without arguments for the list.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long first, second;

static void call_getpgid(long count)
{
	while (count-- > 0)
		syscall(SYS_getpgid, 0);
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void in_threads(long count, void *(*work)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	for (long i = 0; i < count; i++) {
		if (!threads || pthread_create(&threads[i], NULL, work, NULL))
			abort();
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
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

static void threads(void)
{
	in_threads(first, call_in_thread);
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

static void await_line(void)
{
	char byte;

	if (write(STDOUT_FILENO, "ready\n", 6) != 6)
		abort();
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		;
}

static const struct {
	const char *name;
	void (*run)(void);
	const char *help;
} modes[] = {
	{ "loop", loop, "N: N calls of getpgid" },
	{ "threads", threads, "T N: the same in each of T threads" },
	{ "children", children, "C N: the same in each of C children" },
	{ "sleeps", sleeps, "N MS: N calls of nanosleep, printing the ns that each took" },
};

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "await") == 0) {
		await_line();
		argc--;
		argv++;
	}
	first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (argc > 1 && strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	fputs("usage: calls [await] MODE; await prints \"ready\" and waits for a line first\n",
	      stderr);
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		fprintf(stderr, "  %s %s\n", modes[i].name, modes[i].help);
	return 2;
}
