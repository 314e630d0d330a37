/* Processes that act for ptool while it is stopped, or after it has been killed. */
#include "util/sys/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "util/base/file.h"
#include "util/base/macros.h"
#include "util/base/scope.h"

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

static void close_all_but(int *kept, size_t count)
{
	int next = 0;

	qsort(kept, count, sizeof(*kept), ascending);
	for (size_t i = 0; i < count; i++) {
		while (next < kept[i])
			close(next++);
		next = kept[i] + 1;
	}
	closefrom(next);
}

/* The OOM killer would otherwise pick the helper, which shares ptool's memory, along with it. */
static void avoid_oom_killer(void)
{
	autoclose int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		file_write_all(fd, "-1000", 5);
}

pid_t helper_fork(int *channel)
{
	autoclose int parent_end = -1, child_end = -1;
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	parent_end = pair[0];
	child_end = pair[1];
	pid = fork();
	if (pid < 0)
		return -errno;
	*channel = take_fd(pid ? &parent_end : &child_end);
	return pid;
}

void helper_detach(const char *name, int *kept, size_t count)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, name);
	close_all_but(kept, count);
	avoid_oom_killer();
}
