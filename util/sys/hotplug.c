/*
 * The kernel announces modules as uevents, which carry no time. So a thread waits for them, and
 * notes when each arrives, however busy the rest of ptool is.
 */
#include "util/sys/module_events.h"

#include <linux/netlink.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/scope.h"

#define KERNEL_UEVENTS 1 /* the multicast group */

struct module_events {
	int uevents;
	int taken, given; /* the two ends of a queue of struct module_event */
	pthread_t thread;
	bool running;
};

/* A uevent starts with "ACTION@PATH". A module's drivers have paths below the module's. */
static bool parse_uevent(const char *text, struct module_event *event)
{
	char action[8];
	int end = 0;

	if (sscanf(text, "%7[a-z]@/module/%63[^/]%n", action, event->name, &end) != 2 || text[end])
		return false;
	event->removed = strcmp(action, "remove") == 0;
	return event->removed || strcmp(action, "add") == 0;
}

/* Runs until the other end of the queue is closed. */
static void *stamp_uevents(void *context)
{
	const struct module_events *events = context;
	struct pollfd fds[] = { { events->uevents, POLLIN }, { events->given } };

	while (!fds[1].revents) {
		struct module_event event = {};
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

static int start(struct module_events *events)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	sigset_t all, usual;
	int ends[2], err;

	events->uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
	if (events->uevents < 0 ||
	    bind(events->uevents, (struct sockaddr *)&address, sizeof(address)) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail(errno, "cannot listen for modules that come and go: %m");
	events->taken = ends[0];
	events->given = ends[1];
	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	err = pthread_create(&events->thread, NULL, stamp_uevents, events);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (err)
		return fail(err, "cannot start a thread to listen for modules: %m");
	events->running = true;
	return 0;
}

int module_events_open(struct module_events **result)
{
	struct module_events *events = malloc(sizeof(*events));
	int err;

	if (!events)
		return fail_nomem();
	*events = (struct module_events){ .uevents = -1, .taken = -1, .given = -1 };
	err = start(events);
	if (err) {
		module_events_close(events);
		return err;
	}
	*result = events;
	return 0;
}

void module_events_close(struct module_events *events)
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

int module_events_fd(const struct module_events *events)
{
	return events->taken;
}

bool module_events_next(struct module_events *events, struct module_event *event)
{
	return recv(events->taken, event, sizeof(*event), MSG_DONTWAIT) == sizeof(*event);
}
