/*
 * Preloaded into a ptool that has no command, this fails each step of its set-up and undoing in
 * turn.
 *
 * When ptool first touches its folder under /run, the process becomes a server, which spares every
 * trial the slow lookup of names. After "ready", for each line on stdin it forks a ptool whose next
 * step fails, and prints "STATUS STEP", or "STATUS" alone once a run got through with no step left
 * to fail.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static pid_t victim;
static int steps_left;
static char *failed_step; /* shared with the server */

static void serve(void)
{
	char line;

	failed_step =
		mmap(NULL, PATH_MAX, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	dprintf(STDOUT_FILENO, "ready\n");
	while (read(STDIN_FILENO, &line, 1) == 1) {
		int status;

		*failed_step = '\0';
		steps_left++;
		if (NEXT(fork)() == 0) {
			victim = getpid();
			return;
		}
		wait(&status);
		dprintf(STDOUT_FILENO, "%d %s\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1,
			failed_step);
	}
	_exit(0);
}

static bool fails(const char *call, const char *path)
{
	if (getpid() != victim || --steps_left != 0)
		return false;
	snprintf(failed_step, PATH_MAX, "%s %.200s", call, path);
	errno = EIO;
	return true;
}

static bool fails_on_file(const char *call, int fd)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return false;
	return (strstr(path, "/tracing/") || strstr(path, "/run/ptool/")) && fails(call, path);
}

int mkdir(const char *path, mode_t mode)
{
	if (!victim && strcmp(path, "/run/ptool") == 0)
		serve();
	return fails("mkdir", path) ? -1 : NEXT(mkdir)(path, mode);
}

int rmdir(const char *path)
{
	return fails("rmdir", path) ? -1 : NEXT(rmdir)(path);
}

pid_t fork(void)
{
	return fails("fork", "") ? -1 : NEXT(fork)();
}

ssize_t write(int fd, const void *data, size_t size)
{
	return fails_on_file("write", fd) ? -1 : NEXT(write)(fd, data, size);
}

int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	return fails_on_file("epoll_ctl", fd) ? -1 : NEXT(epoll_ctl)(epoll, operation, fd, event);
}
