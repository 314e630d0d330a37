/* Pairs of tracepoints, timed from the first to the second. */
#pragma once

#include "util/probe/probe.h"

/* Appends a PROBE_EVENTS for "BEGIN,END", each a SYSTEM:NAME or a NAME that one system has. */
int resolve_event_pair(const char *pair, struct probe_set *set);

/* Passes visit each "SYSTEM:NAME" that the glob matches, whole or by NAME; fails if none does. */
int list_events(const char *glob, int (*visit)(void *context, const char *event), void *context);
