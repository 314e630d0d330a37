/*
 * The services of Documentation/recipes.md, each with one planted problem. A service takes the name
 * of its mode, prints "ready", and works in the current folder until it is killed.
 */
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>

#include "tests/workloads/workload.h"

/* A function that keeps its name and its frame in every stack. */
#define NAMED static __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define MS 1000
#define BLOCK 4096
#define MIB (1 << 20)

static char data[4 * MIB] __attribute__((aligned(BLOCK)));
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t due, begun;

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void compute(long us)
{
	long end = now_us() + us;

	while (now_us() < end)
		for (volatile int i = 0; i < 1000; i++)
			;
}

static int create(const char *path, int flags)
{
	int fd = open(path, O_WRONLY | O_CREAT | flags, 0644);

	must(fd >= 0);
	return fd;
}

static void start_thread(void *(*work)(void *), const char *name)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, work, NULL) == 0);
	must(pthread_setname_np(thread, name) == 0);
}

static void ready(void)
{
	must(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

NAMED void commit_batch(int log)
{
	must(write(log, data, BLOCK) == BLOCK);
	must(fsync(log) == 0);
}

static void db(void)
{
	int log = create("wal", O_APPEND);

	ready();
	for (int batch = 1;; batch++) {
		if (batch % 1000 == 0)
			must(ftruncate(log, 0) == 0);
		commit_batch(log);
		usleep(5 * MS);
	}
}

static void backup(void)
{
	ready();
	for (;;) {
		int copy = create("backup.tar", O_TRUNC);

		must(write(copy, data, sizeof(data)) == sizeof(data));
		close(copy);
		usleep(500 * MS);
	}
}

static void player(void)
{
	ready();
	for (;;) {
		compute(100);
		usleep(5 * MS);
	}
}

static void indexer(void)
{
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) == 0);
	ready();
	for (;;) {
		compute(20 * MS);
		usleep(200 * MS);
	}
}

NAMED void load_page(const char *path)
{
	int page = open(path, O_RDONLY);

	if (page >= 0)
		close(page);
}

static void web(void)
{
	close(create("index.html", 0));
	must(fchmod(create("prices.html", 0), 0600) == 0);
	must(setuid(65534) == 0);
	ready();
	for (int request = 1;; request++) {
		load_page(request % 10 ? "index.html" : "prices.html");
		usleep(10 * MS);
	}
}

NAMED void append_line(int log)
{
	must(write(log, data, 100) == 100);
}

static void logger(void)
{
	int log = create("events.log", O_APPEND);

	ready();
	for (;;) {
		append_line(log);
		usleep(5 * MS);
	}
}

/* A direct write past the end of a file holds the inode's lock until the disk has finished. */
static void exporter(void)
{
	int log = create("events.log", O_DIRECT);

	ready();
	for (;;) {
		must(ftruncate(log, 0) == 0);
		must(pwrite(log, data, MIB, MIB) == MIB);
		usleep(200 * MS);
	}
}

NAMED void save_table(int file)
{
	pthread_mutex_lock(&table_lock);
	sem_post(&begun);
	for (int i = 0; i < 16; i++)
		must(pwrite(file, data, BLOCK, i * BLOCK) == BLOCK);
	pthread_mutex_unlock(&table_lock);
}

static void *checkpoint(void *unused)
{
	int file = create("table", O_DIRECT);

	while (sem_wait(&due) == 0)
		save_table(file);
	return unused;
}

NAMED void look_up(void)
{
	pthread_mutex_lock(&table_lock);
	compute(20);
	pthread_mutex_unlock(&table_lock);
}

NAMED void handle(void)
{
	look_up();
	compute(50);
}

static void api(void)
{
	start_thread(checkpoint, "checkpoint");
	ready();
	for (int request = 1;; request++) {
		if (request % 50 == 0) {
			sem_post(&due);
			sem_wait(&begun);
		}
		handle();
		usleep(2 * MS);
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "db", db, "appends to a file, and syncs each block" },
		{ "backup", backup, "rewrites a large file twice a second" },
		{ "player", player, "needs the CPU every 5 ms" },
		{ "indexer", indexer, "takes the CPU for 20 ms at a time, in real time" },
		{ "web", web, "opens pages, one in ten of which it may not read" },
		{ "logger", logger, "appends lines to a file" },
		{ "exporter", exporter, "extends the same file by direct writes" },
		{ "api", api, "handles requests under a mutex that a thread holds for its I/O" },
		{},
	};

	must(sem_init(&due, 0, 0) == 0 && sem_init(&begun, 0, 0) == 0);
	if (argc > 1)
		prctl(PR_SET_NAME, argv[1]);
	return run_mode(argc, argv, modes);
}
