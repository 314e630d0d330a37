/* Waits that take two CPUs: a spin on a kernel lock, and a wait for a CPU that ends on another. */
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>

#include "tests/workloads/workload.h"

#define HOME_CPU 1
#define OTHER_CPU 2

static int ends[2];
static atomic_int rounds, victim;
static atomic_bool done;

static long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void spin_for(long ns)
{
	long end = clock_ns(CLOCK_MONOTONIC) + ns;

	while (clock_ns(CLOCK_MONOTONIC) < end)
		;
}

static void move_to(pid_t tid, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	must(sched_setaffinity(tid, sizeof(cpus), &cpus) == 0);
}

/* In real time, so that no other task comes between. */
static void become(const char *name, int cpu, int priority)
{
	prctl(PR_SET_NAME, name);
	move_to(0, cpu);
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }) == 0);
}

/* Each copy holds the pipe's mutex and never sleeps, so those who want the mutex spin. */
static void *fill_and_drain(void *unused)
{
	static char data[256 << 10];

	become("holder", OTHER_CPU, 1);
	must(fcntl(ends[0], F_SETPIPE_SZ, sizeof(data)) >= 0);
	while (!done) {
		rounds++;
		must(write(ends[1], data, sizeof(data)) == sizeof(data));
		must(read(ends[0], data, sizeof(data)) == sizeof(data));
	}
	return unused;
}

/* The CPU's clock is read outermost, so a delay between the readings is not taken for a sleep. */
static long ns_off_cpu_in_ioctl(void)
{
	long cpu_began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	long began = clock_ns(CLOCK_MONOTONIC);
	long took;
	int bytes;

	must(ioctl(ends[0], FIONREAD, &bytes) == 0);
	took = clock_ns(CLOCK_MONOTONIC) - began;
	took -= clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_began;
	return took > 0 ? took : 0;
}

static void spin(void)
{
	long off_cpu_ns = 0;
	pthread_t holder;

	must(pthread_create(&holder, NULL, fill_and_drain, NULL) == 0);
	become("spinner", HOME_CPU, 1);
	for (long i = 0; i < first; i++) {
		for (int seen = rounds; rounds == seen;)
			;
		spin_for(50000);
		off_cpu_ns += ns_off_cpu_in_ioctl();
	}
	done = true;
	pthread_join(holder, NULL);
	printf("%ld\n", off_cpu_ns);
}

static void *await_byte(void *unused)
{
	char byte;

	become("victim", HOME_CPU, 1);
	victim = gettid();
	must(readv(ends[0], &(struct iovec){ &byte, 1 }, 1) == 1);
	must(sched_getcpu() == OTHER_CPU);
	done = true;
	return unused;
}

static bool victim_sleeps_in_readv(void)
{
	char path[64];
	int number = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", victim);
	file = fopen(path, "r");
	if (!file)
		return false;
	if (fscanf(file, "%d", &number) != 1)
		number = -1;
	fclose(file);
	return number == SYS_readv;
}

static void migrate(void)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, await_byte, NULL) == 0);
	while (!victim_sleeps_in_readv())
		usleep(1000);
	become("hog", HOME_CPU, 2);
	spin_for(1000000);
	must(write(ends[1], "", 1) == 1);
	spin_for(first * 1000000);
	move_to(victim, OTHER_CPU);
	while (!done)
		;
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "spin", spin,
		  "N: N calls of ioctl that spin on a mutex, printing their ns off the CPU" },
		{ "migrate", migrate, "MS: a readv waits MS for one CPU, and then gets another" },
		{},
	};

	must(pipe(ends) == 0);
	return run_mode(argc, argv, modes);
}
