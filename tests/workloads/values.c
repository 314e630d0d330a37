/* Calls whose arguments and results are known, of the kernel and of this program. */
#include <fcntl.h>
#include <stdbool.h>

#include "tests/workloads/workload.h"

/* Keeps a function as it is written, under its own name. */
#ifdef __clang__
#define intact __attribute__((noinline, used))
#else
#define intact __attribute__((noipa))
#endif

static void read_often(const char *path, int times, size_t size)
{
	int fd = open(path, O_RDONLY);
	char bytes[16];

	must(fd >= 0);
	while (times--)
		syscall(SYS_read, fd, bytes, size);
	close(fd);
}

static void reads(void)
{
	read_often("/dev/zero", 100, 7);
	read_often("/dev/urandom", 200, 9);
	read_often("/proc/sys", 300, 16);
}

static void *read_in_thread(void *unused)
{
	reads();
	return unused;
}

static void threads(void)
{
	in_threads(first, read_in_thread);
}

static void opens(void)
{
	static char names[][16] = { "/dev/null", "/no/such/file", "/dev/null/x" };

	for (int i = 0; i < 3; i++) {
		/* A string on a page that was never touched cannot be read by a probe. */
		names[i][15] = '\0';
		for (int times = 0; times <= i; times++)
			close(syscall(SYS_openat, AT_FDCWD, names[i], O_RDONLY));
	}
}

enum method {
	GET,
	PUT,
	DELETE = -3
};

struct request {
	char verb[8];
	unsigned int is_urgent : 1;
	int level : 5;
	union {
		struct {
			short port;
			unsigned char octets[2][3];
		};
		long all;
	};
	struct request *next;
	void (*done)(void);
};

intact int handle(struct request *request, const char *name, double weight, enum method method,
		  short pid, long fifth, long sixth, long seventh, long eighth, int ninth)
{
	return method == PUT ? -2
			     : request->level + !name + (weight < 0) + pid + fifth + sixth +
				       seventh + eighth + ninth;
}

static volatile int sink;

intact void serve_one(struct request *request)
{
	sink = handle(request, request->verb + 1, 0.5, GET, -1, 5, 6, 7, 8, -9);
}

intact void serve_two(struct request *request)
{
	sink = handle(request, NULL, 0.5, PUT, -1, 5, 6, 7, 8, -9);
}

/* The compiler sees that only a member is used, and passes that instead. */
static __attribute__((noinline)) int cloned(int unused, const struct request *request)
{
	return (void)unused, sink + request->port;
}

static void requests(void)
{
	struct request last = { "last", .level = 3, .port = 443 };
	struct request head = { "head", 1,    -4, { { 80, { { 1, 2, 3 }, { 4, 5, 6 } } } },
				&last,	reads };

	for (int i = 0; i < 10; i++)
		serve_one(&head);
	for (int i = 0; i < 20; i++)
		serve_two(&last);
	sink = cloned(sink, sink ? &head : &last);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "reads", reads,
		  "- 100 of 7 bytes from /dev/zero, 200 of 9 from /dev/urandom, 300 of a folder" },
		{ "threads", threads, "N - those reads, in each of N threads" },
		{ "opens", opens,
		  "- /dev/null once, /no/such/file twice, /dev/null/x three times" },
		{ "requests", requests,
		  "- handle() 10 times from serve_one(), and 20 from serve_two()" },
		{},
	};

	return run_mode(argc, argv, modes);
}
