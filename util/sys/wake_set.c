/* One descriptor that is readable while any of several is. */
#include "util/sys/sys.h"

#include <sys/epoll.h>

#include "util/base/error.h"

int wake_set_add(int *set, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (fd < 0)
		return 0;
	if (*set < 0)
		*set = epoll_create1(EPOLL_CLOEXEC);
	if (*set < 0 || epoll_ctl(*set, EPOLL_CTL_ADD, fd, &event))
		return fail(errno, "cannot wait for events: %m");
	return 0;
}

bool wake_set_is_ready(int set)
{
	struct epoll_event event;

	return set >= 0 && epoll_wait(set, &event, 1, 0) > 0;
}
