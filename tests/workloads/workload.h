/* What the workloads share: a table of modes, each with up to two numbers. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define must(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

struct mode {
	const char *name;
	void (*run)(void);
	const char *help;
};

static long first, second;

static inline void call_getpgid(long count)
{
	while (count-- > 0)
		syscall(SYS_getpgid, 0);
}

static inline void in_threads(long count, void *(*work)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	must(threads && pthread_attr_init(&small) == 0 &&
	     pthread_attr_setstacksize(&small, 1 << 17) == 0);
	for (long i = 0; i < count; i++)
		must(pthread_create(&threads[i], &small, work, NULL) == 0);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

/* Prints "ready", and waits for a line. */
static inline void await_line(void)
{
	char byte;

	if (write(STDOUT_FILENO, "ready\n", 6) != 6)
		abort();
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		;
}

static inline int run_mode(int argc, char **argv, const struct mode *modes)
{
	if (argc > 1 && strcmp(argv[1], "await") == 0) {
		await_line();
		argc--;
		argv++;
	}
	first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	for (const struct mode *mode = modes; mode->name; mode++) {
		if (argc > 1 && strcmp(argv[1], mode->name) == 0) {
			mode->run();
			return 0;
		}
	}
	fputs("modes, which may follow the word await to print \"ready\" and wait for a line first:\n",
	      stderr);
	for (; modes->name; modes++)
		fprintf(stderr, "  %s %s\n", modes->name, modes->help);
	return 2;
}
