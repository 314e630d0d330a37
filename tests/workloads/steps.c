/*
 * Makes call graphs of a known shape. Its arguments are steps, each with one value, which it takes
 * in order. It is linked statically, so that no loader adds calls.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CHAIN 4

static void check(long outcome)
{
	if (outcome < 0) {
		perror("steps");
		exit(1);
	}
}

static long number(const char *value)
{
	return strtol(value, NULL, 10);
}

static void await(const char *value)
{
	char byte;

	check(dprintf(STDOUT_FILENO, "%s\n", value));
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		;
}

static void name(const char *value)
{
	check(prctl(PR_SET_NAME, value));
}

static void opens(const char *value)
{
	for (long left = number(value); left > 0; left--)
		check(close(openat(AT_FDCWD, "/", O_PATH)));
}

static void *open_in_thread(void *value)
{
	name("opener");
	opens(value);
	return NULL;
}

static void thread_opens(const char *value)
{
	pthread_t thread;

	check(-pthread_create(&thread, NULL, open_in_thread, (void *)value));
	pthread_join(thread, NULL);
}

static void watch(int watcher, int fd)
{
	check(epoll_ctl(watcher, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }));
}

static void recursions(const char *value)
{
	int top = epoll_create1(0);

	for (int i = 1; i < CHAIN; i++) {
		int above = epoll_create1(0);

		watch(above, top);
		top = above;
	}
	for (long left = number(value); left > 0; left--) {
		int above = epoll_create1(0);

		watch(above, top);
		close(above);
	}
}

static void migrations(const char *value)
{
	for (long left = number(value); left > 0; left--) {
		cpu_set_t other;

		CPU_ZERO(&other);
		CPU_SET(!sched_getcpu(), &other);
		check(sched_setaffinity(0, sizeof(other), &other));
	}
}

static void sleep_us(long us)
{
	check(syscall(SYS_nanosleep, &(struct timespec){ us / 1000000, us % 1000000 * 1000 },
		      NULL));
}

static void naps(const char *value)
{
	for (long left = number(value); left > 0; left--)
		sleep_us(100);
}

static void sleep_ms(const char *value)
{
	sleep_us(number(value) * 1000);
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void print_time(const char *value)
{
	check(dprintf(STDOUT_FILENO, "%s %ld\n", value, now_ns()));
}

static void timed_calls(const char *value)
{
	long began = now_ns();

	for (long left = number(value); left > 0; left--)
		syscall(SYS_getpgid, 0);
	check(dprintf(STDOUT_FILENO, "%ld\n", now_ns() - began));
}

static const struct {
	const char *name;
	void (*take)(const char *value);
	const char *help;
} steps[] = {
	{ "await", await, "WORD: print it, and wait for a line" },
	{ "name", name, "NAME: rename the task" },
	{ "opens", opens, "N: N calls of openat" },
	{ "thread-opens", thread_opens, "N: N calls of openat in a thread called opener" },
	{ "recursions", recursions, "N: ep_loop_check_proc nests 1, 2 and 3 deep, then N times 4" },
	{ "migrations", migrations, "N: N calls of sched_setaffinity, between CPUs 0 and 1" },
	{ "naps", naps, "N: N calls of nanosleep, for 100 us" },
	{ "sleep", sleep_ms, "MS: one call of nanosleep" },
	{ "time", print_time, "WORD: print it, and CLOCK_MONOTONIC in ns" },
	{ "timed-calls", timed_calls, "N: N calls of getpgid; print the ns that they took" },
};

int main(int argc, char **argv)
{
	const size_t count = sizeof(steps) / sizeof(*steps);

	for (int word = 1; word < argc; word += 2) {
		size_t i = 0;

		while (i < count && strcmp(argv[word], steps[i].name) != 0)
			i++;
		if (i == count || word + 1 == argc) {
			for (i = 0; i < count; i++)
				fprintf(stderr, "%s %s\n", steps[i].name, steps[i].help);
			return 2;
		}
		steps[i].take(argv[word + 1]);
	}
	return 0;
}
