/* The system call, for which the C library has no wrapper. */
#include "util/sys/sys.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int sys_perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd)
{
	/* The kernel may write to it. */
	struct perf_event_attr copy = *attr;
	int fd = syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}
