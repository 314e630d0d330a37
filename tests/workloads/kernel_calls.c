/* Drives kernel functions that nest, sleep, migrate or change the task's identity. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set) == 0);
}

static int watch(int epoll, int fd)
{
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }) == 0);
	return epoll;
}

/* The chain is built before the wait, since building it makes calls too. */
static void epolls(void)
{
	int top = epoll_create1(0);

	for (int i = 1; i < 4; i++)
		top = watch(epoll_create1(0), top);
	await_line();
	for (long i = 0; i < first; i++)
		close(watch(epoll_create1(0), top));
}

static void reads(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	char byte;

	for (long i = 0; i < first; i++)
		must(read(zero, &byte, 1) == 1);
}

static void fcntls(void)
{
	int null = open("/dev/null", O_RDONLY);

	await_line();
	for (long i = 0; i < first; i++)
		must(fcntl(null, F_SETFL, O_NONBLOCK) == 0);
	_exit(0);
}

/* They inherit CPU 0, so each makes just the one call that moves it. */
static void migrate(void)
{
	for (long i = 0; i < first; i++) {
		if (fork() == 0) {
			pin(1);
			_exit(0);
		}
		wait(NULL);
	}
}

static pthread_barrier_t together;
static int gate[2];

static void *sleep_in_readv(void *unused)
{
	char byte;

	pthread_barrier_wait(&together);
	must(readv(gate[0], &(struct iovec){ &byte, 1 }, 1) == 0);
	return unused;
}

static long threads_in_readv(void)
{
	char path[64], text[16];
	long asleep = 0;
	DIR *threads = opendir("/proc/self/task");

	must(threads);
	for (const struct dirent *entry; (entry = readdir(threads));) {
		FILE *file;

		snprintf(path, sizeof(path), "/proc/self/task/%.20s/syscall", entry->d_name);
		file = fopen(path, "r");
		if (!file)
			continue;
		asleep += fgets(text, sizeof(text), file) && strtol(text, NULL, 10) == SYS_readv;
		fclose(file);
	}
	closedir(threads);
	return asleep;
}

static void *open_gate(void *unused)
{
	pthread_barrier_wait(&together);
	while (threads_in_readv() < first)
		usleep(10000);
	if (second)
		await_line();
	close(gate[1]);
	return unused;
}

static void sleepers(void)
{
	pthread_t keeper;

	must(pipe(gate) == 0 && pthread_barrier_init(&together, NULL, first + 1) == 0);
	must(pthread_create(&keeper, NULL, open_gate, NULL) == 0);
	in_threads(first, sleep_in_readv);
}

static void *exec_self(void *unused)
{
	char count[24];

	call_getpgid(first);
	snprintf(count, sizeof(count), "%ld", first);
	execl("/proc/self/exe", "kernel_calls", "named", count, "0", NULL);
	return unused;
}

static void thread_exec(void)
{
	in_threads(1, exec_self);
}

static void named(void)
{
	call_getpgid(first);
	must(prctl(PR_SET_NAME, "<b>\"\033\xff") == 0);
	call_getpgid(second);
}

static int one_call(void *unused)
{
	call_getpgid(1);
	return unused != NULL;
}

/* They share its memory, since fork is slow in a guest. */
static void start_processes(long count)
{
	char stack[1 << 14] __attribute__((aligned(16)));

	for (long i = 0; i < count; i++) {
		pid_t child = clone(one_call, stack + sizeof(stack),
				    CLONE_VM | CLONE_FILES | SIGCHLD, NULL);

		must(child > 0 && waitpid(child, NULL, 0) == child);
	}
}

static void processes(void)
{
	start_processes(first);
}

static void *start_second(void *unused)
{
	start_processes(second);
	return unused;
}

static void *call_on_cue(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	pthread_barrier_wait(&together);
	call_getpgid(first);
	return unused;
}

static void two_threads(void)
{
	pthread_t other;

	must(pthread_barrier_init(&together, NULL, 2) == 0);
	must(pthread_create(&other, NULL, call_on_cue, NULL) == 0);
	must(getchar() == '\n');
	pthread_barrier_wait(&together);
	call_getpgid(second);
	pthread_join(other, NULL);
}

static void tail(void)
{
	for (long i = 1; i <= first; i++) {
		long ms = i % (first / second) ? 0 : 10 * i / (first / second);

		syscall(SYS_nanosleep, &(struct timespec){ 0, ms * 1000000 }, NULL);
	}
}

static void names(void)
{
	char name[24];

	for (long i = 0; i < first; i++) {
		snprintf(name, sizeof(name), "%ld", i);
		must(prctl(PR_SET_NAME, name) == 0);
		call_getpgid(1);
	}
}

static void forkers(void)
{
	in_threads(first, start_second);
}

static void *call_forever(void *unused)
{
	call_getpgid(LONG_MAX);
	return unused;
}

static void resting(void)
{
	pthread_t other;

	must(pthread_create(&other, NULL, call_forever, NULL) == 0);
	usleep(1000);
	must(prctl(PR_SET_NAME, "resting") == 0);
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) == 0);
	for (long i = 0; i < first; i++) {
		call_getpgid(1);
		/*
		 * Out of step with the other thread's loop, so that it wakes at every point of it.
		 */
		nanosleep(&(struct timespec){ 0, 1000000 + i * 37 }, NULL);
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "epolls", epolls, "N: await, then add a chain of 4 epolls to a new one N times" },
		{ "reads", reads, "N: N reads of /dev/zero" },
		{ "fcntls", fcntls, "N: await, then N calls of fcntl(F_SETFL)" },
		{ "migrate", migrate, "N: N children that each move to CPU 1" },
		{ "sleepers", sleepers, "N [1]: N threads in readv at once; with 1, await then" },
		{ "thread-exec", thread_exec,
		  "N: a second thread calls getpgid N times before and after execve" },
		{ "named", named, "N M: N calls of getpgid, and M under a hostile task name" },
		{ "processes", processes, "N: N short processes with one getpgid each" },
		{ "two-threads", two_threads,
		  "N M: print a thread's id; after a line it calls getpgid N times, and the first M times" },
		{ "tail", tail, "N S: N nanosleeps, of which S take 10, 20, ... ms" },
		{ "names", names, "N: N calls of getpgid, each under another task name" },
		{ "forkers", forkers, "T N: T threads each start N children with one getpgid" },
		{ "resting", resting,
		  "N: N real-time calls of getpgid, 1 ms apart, beside a thread that never stops" },
		{},
	};

	return run_mode(argc, argv, modes);
}
