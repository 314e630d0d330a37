/* Tells when modules come and go, and CPUs come online. It costs nothing while none does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MODULE_NAME_SIZE 64

enum hotplug_kind {
	HOTPLUG_MODULE_ADDED, /* its init function has run */
	HOTPLUG_MODULE_REMOVED, /* its exit function has */
	HOTPLUG_CPU_ONLINE,
};

struct hotplug_event {
	enum hotplug_kind kind;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	char name[MODULE_NAME_SIZE]; /* the module's, or the CPU's number */
};

struct hotplug;

int hotplug_open(struct hotplug **events);
void hotplug_close(struct hotplug *events);

/* Readable while an event waits. */
int hotplug_fd(const struct hotplug *events);

/* Takes the oldest event. False if there is none. */
bool hotplug_next(struct hotplug *events, struct hotplug_event *event);
