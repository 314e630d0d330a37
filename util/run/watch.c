#include "util/run/watch.h"

#include <poll.h>
#include <sys/pidfd.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/sys/thread.h"

/* A single thread has no pidfd before Linux 6.9. */
#define THREAD_CHECK_MS 100

int watch_open(struct watch *watch, const struct tasks *tasks)
{
	if (tasks->pids.count)
		descriptors_raise_limit();
	vec_for_each(pid, &tasks->pids) {
		autoclose int fd = pidfd_open(*pid, 0);

		if (fd < 0 && errno == ESRCH)
			continue;
		if (fd < 0)
			return fail(errno, "cannot watch process %d: %m", *pid);
		if (vec_push(&watch->processes, fd))
			return -ENOMEM;
		take_fd(&fd);
	}
	vec_for_each(tid, &tasks->tids) {
		if (vec_push(&watch->threads, *tid))
			return -ENOMEM;
	}
	return 0;
}

/* All have to exit, so it is enough to watch one at a time. */
int watch_fd(const struct watch *watch)
{
	return watch->processes.count ? watch->processes.items[watch->processes.count - 1] : -1;
}

int watch_period_ms(const struct watch *watch)
{
	return watch->threads.count ? THREAD_CHECK_MS : -1;
}

bool watch_all_exited(struct watch *watch)
{
	while (watch->processes.count &&
	       poll(&(struct pollfd){ .fd = watch_fd(watch), .events = POLLIN }, 1, 0) == 1)
		close(watch->processes.items[--watch->processes.count]);
	while (watch->threads.count &&
	       !thread_lives(watch->threads.items[watch->threads.count - 1]))
		watch->threads.count--;
	return !watch->processes.count && !watch->threads.count;
}

void watch_clear(struct watch *watch)
{
	vec_for_each(fd, &watch->processes)
		close(*fd);
	vec_free(&watch->processes);
	vec_free(&watch->threads);
}
