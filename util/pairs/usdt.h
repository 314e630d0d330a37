/* USDT probes, named as BINARY:NAME or BINARY:PROVIDER:NAME. */
#pragma once

#include "util/probe/probe.h"
#include "util/sys/tasks.h"

/*
 * Fills in the event's locations, and has the set hold their files. The binary is found as for
 * a user function. If it lacks the probe, the libraries that it needs are searched. Fails with
 * -ENOENT if there is no such binary, and with -ESRCH if there is no such probe.
 */
int usdt_resolve(const char *spec, const struct tasks *tasks, struct probe_set *set,
		 struct pair_event *event);

/* Passes visit a BINARY:PROVIDER:NAME for each probe that spec, with globs, matches. */
int usdt_list(const char *spec, int (*visit)(void *context, const char *event), void *context);
