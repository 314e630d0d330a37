/* Waits in known ways, for the ready-made pairs. Run it without arguments for the list. */
#include <fcntl.h>
#include <net/if.h>
#include <pty.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

#include "tests/workloads/workload.h"

#define NS_PER_MS 1000000L
#define I386_GETPGID 132

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static void spin(long ms)
{
	for (long end = now_ns() + ms * NS_PER_MS; now_ns() < end;) {
		for (volatile int i = 0; i < 2000; i++)
			;
	}
}

static void put(int fd)
{
	must(write(fd, "\n", 1) == 1);
}

static void get(int fd)
{
	must(read(fd, &(char){ 0 }, 1) == 1);
}

static pthread_t start_thread(void *(*work)(void *))
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, work, NULL) == 0);
	return thread;
}

static int to_hog[2], to_victim[2];

/* In even rounds it preempts the victim. In odd ones it lets it fall asleep, and then wakes it. */
static void *hog(void *unused)
{
	prctl(PR_SET_NAME, "hog");
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) == 0);
	put(to_victim[1]);
	for (long round = 0; round < first; round++) {
		get(to_hog[0]);
		if (round % 2)
			usleep(2000);
		put(to_victim[1]);
		spin(second);
	}
	return unused;
}

static void starve(void)
{
	pthread_t thread;

	must(pipe(to_hog) == 0 && pipe(to_victim) == 0);
	prctl(PR_SET_NAME, "victim");
	thread = start_thread(hog);
	get(to_victim[0]);
	for (long round = 0; round < first; round++) {
		usleep(30000);
		put(to_hog[1]);
		get(to_victim[0]);
	}
	pthread_join(thread, NULL);
}

static void getpgids(void)
{
	call_getpgid(first);
#ifdef __x86_64__
	for (long i = 0; i < second; i++) {
		long result = I386_GETPGID;

		/* No process has this id. The kernel must ignore the high half. */
		__asm__ volatile("int $0x80" : "+a"(result) : "b"(0x17ffffff0) : "memory");
	}
#endif
}

static void disk(void)
{
	static char block[4096] __attribute__((aligned(4096)));
	int fd = open("/dev/nullb0", O_RDONLY | O_DIRECT);
	long began = now_ns();

	for (long i = 0; i < first; i++)
		must(pread(fd, block, sizeof(block), 0) == sizeof(block));
	printf("took %ld\n", now_ns() - began);
}

static int terminal, keyboard;

/* A reader of a terminal holds a mutex while it sleeps. */
static void *read_terminal(void *name)
{
	prctl(PR_SET_NAME, name);
	get(terminal);
	return NULL;
}

static void mutex(void)
{
	must(openpty(&keyboard, &terminal, NULL, NULL, NULL) == 0);
	for (long round = 0; round < first; round++) {
		char *names[] = { "holder", "waiter" };
		pthread_t threads[2];

		for (int i = 0; i < 2; i++) {
			must(pthread_create(&threads[i], NULL, read_terminal, names[i]) == 0);
			usleep(second * 1000);
		}
		for (int i = 0; i < 2; i++) {
			put(keyboard);
			pthread_join(threads[i], NULL);
		}
	}
}

/* Taking an interface down waits for RCU with rtnl_mutex held. */
static void *toggle_loopback(void *unused)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	for (long i = 0; i < second; i++) {
		struct ifreq request = { .ifr_name = "lo", .ifr_flags = i % 2 ? 0 : IFF_UP };

		must(ioctl(fd, SIOCSIFFLAGS, &request) == 0);
	}
	return unused;
}

static void rtnl(void)
{
	must(unshare(CLONE_NEWNET) == 0);
	in_threads(first, toggle_loopback);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "starve", starve, "N MS: on one CPU, a thread waits N times for MS to run" },
		{ "getpgids", getpgids,
		  "N M: N calls of getpgid, and on x86 M that fail in 32 bits" },
		{ "disk", disk,
		  "N: N direct reads of /dev/nullb0, printing the ns that those took" },
		{ "mutex", mutex, "N MS: N waits of MS for a terminal's mutex" },
		{ "rtnl", rtnl, "T N: T threads take rtnl_mutex N times each" },
		{},
	};

	return run_mode(argc, argv, modes);
}
