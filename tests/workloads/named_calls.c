/* Reaches kernel functions whose names are hard to resolve, each a known number of times. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "tests/workloads/workload.h"

/* The kernel calls one of its m_show() functions for each line. */
static long count_lines(const char *path)
{
	static char text[1 << 16];
	int fd = open(path, O_RDONLY);
	long lines = 0;

	must(fd >= 0);
	for (ssize_t got; (got = read(fd, text, sizeof(text))) > 0;) {
		while (got--)
			lines += text[got] == '\n';
	}
	close(fd);
	return lines;
}

static void all(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	struct statfs filesystem;
	struct stat file;

	for (long i = 0; i < first; i++) {
		syscall(SYS_getppid);
		must(epoll_ctl(poller, EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
		must(stat("/etc/passwd", &file) == 0);
		/* On overlayfs this calls vfs_statfs() again, for the layer below. */
		must(statfs("/etc/passwd", &filesystem) == 0);
		must(statfs("/proc", &filesystem) == 0);
	}
	dprintf(STDOUT_FILENO, "%ld %ld\n", count_lines("/proc/mounts"),
		count_lines("/proc/modules"));
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "all", all, "N: N rounds of calls; prints the lines in /proc/{mounts,modules}" },
		{},
	};

	return run_mode(argc, argv, modes);
}
