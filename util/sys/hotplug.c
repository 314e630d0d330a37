/*
 * The kernel announces these changes as uevents, which carry no time. So a thread waits for them,
 * and notes when each arrives, however busy the rest of ptool is.
 */
#include "util/sys/hotplug.h"

#include <linux/netlink.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/interrupt.h"
#include "util/base/scope.h"
#include "util/base/text.h"

#define KERNEL_UEVENTS 1 /* the multicast group */

struct hotplug {
	int uevents;
	int taken, given; /* the two ends of a queue of struct hotplug_event */
	pthread_t thread;
	bool running;
};

/* A uevent starts with "ACTION@PATH". A module's drivers have paths below the module's. */
static bool parse_uevent(const char *text, struct hotplug_event *event)
{
	static const char *const starts[] = {
		[HOTPLUG_MODULE_ADDED] = "add@/module/",
		[HOTPLUG_MODULE_REMOVED] = "remove@/module/",
		[HOTPLUG_CPU_ONLINE] = "online@/devices/system/cpu/cpu",
	};

	for (event->kind = 0; event->kind < ARRAY_SIZE(starts); event->kind++) {
		if (!text_starts_with(text, starts[event->kind]))
			continue;
		text += strlen(starts[event->kind]);
		snprintf(event->name, sizeof(event->name), "%.63s", text);
		return !strchr(text, '/');
	}
	return false;
}

/* Runs until the other end of the queue is closed. */
static void *stamp_uevents(void *context)
{
	const struct hotplug *events = context;
	struct pollfd fds[] = { { events->uevents, POLLIN }, { events->given } };

	while (!fds[1].revents) {
		struct hotplug_event event = {};
		char text[128] = "";

		if (poll(fds, ARRAY_SIZE(fds), -1) <= 0)
			continue;
		event.time_ns = clock_now_ns();
		if (recv(events->uevents, text, sizeof(text) - 1, MSG_DONTWAIT) > 0 &&
		    parse_uevent(text, &event))
			send(events->given, &event, sizeof(event), MSG_NOSIGNAL);
	}
	return NULL;
}

static int start(struct hotplug *events)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	int ends[2], err;

	events->uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
	if (events->uevents < 0 ||
	    bind(events->uevents, (struct sockaddr *)&address, sizeof(address)) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(errno, "cannot listen for modules and CPUs that come and go: %m");
	events->taken = ends[0];
	events->given = ends[1];
	err = start_thread_without_signals(&events->thread, 0, stamp_uevents, events);
	if (err)
		return fail(err, "cannot start a thread to listen for modules and CPUs: %m");
	events->running = true;
	return 0;
}

int hotplug_open(struct hotplug **result)
{
	struct hotplug *events = malloc(sizeof(*events));
	int err;

	if (!events)
		return fail_nomem();
	*events = (struct hotplug){ .uevents = -1, .taken = -1, .given = -1 };
	err = start(events);
	if (err) {
		hotplug_close(events);
		return err;
	}
	*result = events;
	return 0;
}

void hotplug_close(struct hotplug *events)
{
	if (!events)
		return;
	if (events->running) {
		/* Closing would not do: a forked child may hold a copy. */
		shutdown(events->taken, SHUT_RDWR);
		pthread_join(events->thread, NULL);
	}
	close_fd(&events->taken);
	close_fd(&events->given);
	close_fd(&events->uevents);
	free(events);
}

int hotplug_fd(const struct hotplug *events)
{
	return events->taken;
}

bool hotplug_next(struct hotplug *events, struct hotplug_event *event)
{
	return recv(events->taken, event, sizeof(*event), MSG_DONTWAIT) == sizeof(*event);
}
