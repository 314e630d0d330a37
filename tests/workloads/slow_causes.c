/*
 * For each cause of --why, a function whose every hundredth call is slow for that reason alone.
 * A mode prints "NAME NS": the time that it planted in the function NAME. All runs on one CPU.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pty.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "tests/workloads/workload.h"

#define PROBED __attribute__((noipa))
#define MS 1000000L
#define SLOW_NS (5 * MS)
#define SLOW_EVERY 100
#define LISTENERS 900
#define BLOCK 4096
#define DISK "/dev/nullb0"
#define CGROUPS "/sys/fs/cgroup"
#define LIMITED CGROUPS "/limited"

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void nap(long ns)
{
	nanosleep(&(struct timespec){ 0, ns }, NULL);
}

static PROBED void hot_loop(long ns)
{
	for (long end = now_ns() + ns; now_ns() < end;) {
		for (volatile int i = 0; i < 5000; i++)
			;
	}
}

/* With a real-time priority, the calls do not wait for the tracer's own process. */
static void set_real_time(bool on)
{
	must(sched_setscheduler(0, on ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){ on }) ==
	     0);
}

/* A thread that does its job once each time that it is told to. */
struct helper {
	const char *name;
	void (*job)(void);
	sem_t told;
};

static void *serve(void *argument)
{
	struct helper *helper = argument;

	pthread_setname_np(pthread_self(), helper->name);
	while (sem_wait(&helper->told) == 0)
		helper->job();
	return NULL;
}

/* It has the higher priority, so it runs as soon as it is told to. */
static void start(struct helper *helper)
{
	pthread_t thread;

	must(sem_init(&helper->told, 0, 0) == 0);
	must(pthread_create(&thread, NULL, serve, helper) == 0);
	must(pthread_setschedparam(thread, SCHED_FIFO, &(struct sched_param){ 2 }) == 0);
	nap(MS);
}

struct cause {
	const char *name;
	void (*set_up)(void);
	void (*before)(void); /* a slow call; or NULL */
	void (*call)(bool slow);
	void (*after)(void);
};

static PROBED void by_running(bool slow)
{
	if (slow)
		hot_loop(SLOW_NS);
	__asm__ volatile("");
}

static int sender;
static struct sockaddr_in everybody = { .sin_family = AF_INET };

/* A soft interrupt hands a broadcast to each of these in turn. */
static void open_listeners(void)
{
	int yes = 1;

	everybody.sin_port = htons(4242);
	must(inet_aton("127.255.255.255", &everybody.sin_addr));
	for (int i = 0; i < LISTENERS; i++) {
		int listener = socket(AF_INET, SOCK_DGRAM, 0);

		must(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0);
		must(bind(listener, (struct sockaddr *)&everybody, sizeof(everybody)) == 0);
	}
	sender = socket(AF_INET, SOCK_DGRAM, 0);
	must(setsockopt(sender, SOL_SOCKET, SO_BROADCAST, &yes, sizeof(yes)) == 0);
	must(connect(sender, (struct sockaddr *)&everybody, sizeof(everybody)) == 0);
	must(write(sender, "", 1) == 1);
}

/* While ksoftirqd waits for the CPU, Linux 6.1 leaves it all soft interrupts. */
static void let_ksoftirqd_finish(void)
{
	nap(10 * MS);
}

static PROBED void by_irq(bool slow)
{
	if (slow)
		must(write(sender, "", 1) == 1);
}

static void keep_cpu(void)
{
	hot_loop(SLOW_NS);
}

static struct helper hog = { .name = "hog", .job = keep_cpu };

static void start_hog(void)
{
	start(&hog);
}

static PROBED void by_runqueue(bool slow)
{
	if (slow)
		must(sem_post(&hog.told) == 0);
}

static void put(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);

	must(file >= 0 && write(file, text, strlen(text)) > 0);
	close(file);
}

static void enter_limit(void)
{
	put(CGROUPS "/cgroup.subtree_control", "+cpu");
	must(mkdir(LIMITED, 0755) == 0);
	put(LIMITED "/cgroup.procs", "0");
	set_real_time(false);
	put(LIMITED "/cpu.max", "1000 100000");
}

static void leave_limit(void)
{
	put(LIMITED "/cpu.max", "max");
	set_real_time(true);
	put(CGROUPS "/cgroup.procs", "0");
	must(rmdir(LIMITED) == 0);
	put(CGROUPS "/cgroup.subtree_control", "-cpu");
}

/* The task can also be held back just outside the call, so the call times itself. */
static long throttled_ns;

/* Runs until it has been held back. */
static PROBED void by_throttled(bool slow)
{
	long began, last, now;

	if (!slow)
		return;
	began = now = now_ns();
	do {
		last = now;
		now = now_ns();
	} while (now - last < 90 * MS);
	throttled_ns += now - began;
}

static int disk;

static void open_disk(void)
{
	disk = open(DISK, O_RDONLY | O_DIRECT);
	must(disk >= 0);
}

static PROBED void by_io(bool slow)
{
	static char block[BLOCK] __attribute__((aligned(BLOCK)));

	if (slow)
		must(pread(disk, block, BLOCK, 0) == BLOCK);
}

/* The reader of a terminal holds a mutex of the kernel's until there is a line to read. */
static int keyboard, terminal;

static void read_line(void)
{
	char line;

	must(read(terminal, &line, 1) == 1);
}

static void type_line(void)
{
	nap(SLOW_NS);
	must(write(keyboard, "\n", 1) == 1);
}

static struct helper holder = { .name = "holder", .job = read_line },
		     typist = { .name = "typist", .job = type_line };

static void open_terminal(void)
{
	must(openpty(&keyboard, &terminal, NULL, NULL, NULL) == 0);
	start(&holder);
	start(&typist);
}

static void have_terminal_held(void)
{
	must(sem_post(&holder.told) == 0 && sem_post(&typist.told) == 0);
}

/* A read of no bytes waits for the mutex, and for nothing else. */
static PROBED void by_lock(bool slow)
{
	char line;

	if (slow)
		must(read(terminal, &line, 0) == 0);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static PROBED void hold_mutex(void)
{
	pthread_mutex_lock(&mutex);
	nap(SLOW_NS);
	must(pthread_mutex_unlock(&mutex) == 0);
}

static struct helper locker = { .name = "locker", .job = hold_mutex };

static void start_locker(void)
{
	start(&locker);
}

static void have_mutex_held(void)
{
	must(sem_post(&locker.told) == 0);
}

static PROBED void by_futex(bool slow)
{
	must(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
	(void)slow;
}

static int channel[2];

static PROBED void write_late(void)
{
	nap(SLOW_NS);
	must(write(channel[1], "", 1) == 1);
}

static struct helper writer = { .name = "writer", .job = write_late };

static void start_writer(void)
{
	must(pipe(channel) == 0);
	start(&writer);
}

static void have_byte_written(void)
{
	must(sem_post(&writer.told) == 0);
}

static PROBED void by_sleep(bool slow)
{
	char byte;

	if (slow)
		must(read(channel[0], &byte, 1) == 1);
}

static long timed(void (*call)(bool slow))
{
	long began = now_ns();

	call(true);
	return now_ns() - began;
}

static long running_ns, runqueue_ns, sleep_ns;

/* Three causes in one call, with twenty page faults. */
static PROBED void by_three(bool slow)
{
	long page = sysconf(_SC_PAGESIZE);
	char *pages;

	if (!slow)
		return;
	running_ns += timed(by_running) + timed(by_running);
	runqueue_ns += timed(by_runqueue);
	for (int i = 0; i < 3; i++) {
		have_byte_written();
		sleep_ns += timed(by_sleep);
	}
	pages = mmap(NULL, 20 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(pages != MAP_FAILED);
	for (int i = 0; i < 20; i++)
		pages[i * page] = 1;
	must(munmap(pages, 20 * page) == 0);
}

static void plant(const struct cause *cause)
{
	long planted_ns = 0;

	if (cause->set_up)
		cause->set_up();
	for (long i = 1; i <= first; i++) {
		if (i % SLOW_EVERY) {
			cause->call(false);
			continue;
		}
		if (cause->before)
			cause->before();
		planted_ns += timed(cause->call);
		if (cause->after)
			cause->after();
	}
	printf("%s %ld\n", cause->name, cause->call == by_throttled ? throttled_ns : planted_ns);
}

static void take_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
	set_real_time(true);
}

static void each(void)
{
	static const struct cause causes[] = {
		{ "running", NULL, NULL, by_running, NULL },
		{ "irq", open_listeners, let_ksoftirqd_finish, by_irq, NULL },
		{ "runqueue", start_hog, NULL, by_runqueue, NULL },
		{ "throttled", NULL, enter_limit, by_throttled, leave_limit },
		{ "io", open_disk, NULL, by_io, NULL },
		{ "lock", open_terminal, have_terminal_held, by_lock, NULL },
		{ "futex", start_locker, have_mutex_held, by_futex, NULL },
		{ "sleep", start_writer, have_byte_written, by_sleep, NULL },
	};

	take_one_cpu();
	for (size_t i = 0; i < sizeof(causes) / sizeof(*causes); i++)
		plant(&causes[i]);
}

static void three(void)
{
	take_one_cpu();
	start_hog();
	plant(&(struct cause){ "three", start_writer, NULL, by_three, NULL });
	printf("running %ld\nrunqueue %ld\nsleep %ld\n", running_ns, runqueue_ns, sleep_ns);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "each", each, "N: N calls of by_running, by_irq and so on; it needs " DISK },
		{ "three", three, "N: N calls of by_three, which calls three of the others" },
		{},
	};

	return run_mode(argc, argv, modes);
}
