/* Tells when kernel modules are loaded and removed. It costs nothing while none is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MODULE_NAME_SIZE 64

struct module_event {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	bool removed; /* its exit function has run; else its init function has */
	char name[MODULE_NAME_SIZE];
};

struct module_events;

int module_events_open(struct module_events **events);
void module_events_close(struct module_events *events);

/* Readable while an event waits. */
int module_events_fd(const struct module_events *events);

/* Takes the oldest event. False if there is none. */
bool module_events_next(struct module_events *events, struct module_event *event);
