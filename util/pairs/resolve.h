/* What -e can name: a pair of tracepoints or USDT probes, or a ready-made pair. */
#pragma once

#include "util/probe/probe.h"
#include "util/sys/tasks.h"

#define PAIRS_MAX 16

/* One -e, as it was typed. */
struct pair_spec {
	const char *events; /* "BEGIN,END", or the name of a ready-made pair */
	const char *key; /* "EXPR" or "EXPR,EXPR"; or NULL */
};

/* Appends a probe for the pair, unless the set has the same one. */
int resolve_pair(const struct pair_spec *spec, const struct tasks *tasks, struct probe_set *set);

/* For a ready-made pair, the terms of --show that say most about a slow call; else NULL. */
const char *pair_telling_terms(const struct pair_spec *spec);

/*
 * Passes visit each ready-made pair and each "SYSTEM:NAME" that the glob matches, whole or by NAME.
 * For BINARY or BINARY:GLOB, it passes the binary's USDT probes. Fails if there is nothing.
 */
int list_events(const char *glob, int (*visit)(void *context, const char *event), void *context);

/* Only the ready-made pairs, of which none need match. */
int list_ready_made(const char *glob, int (*visit)(void *context, const char *event),
		    void *context);

/*
 * Fails, with the ready-made pair or the key to use, if these two "SYSTEM:NAME" are known to fire
 * in different tasks.
 */
int crossing_check(const char *begin, const char *end);

/*
 * Fills in the event's locations, and has the set hold their files. The binary is found as for
 * a user function. If it lacks the probe, the libraries that it needs are searched. Fails with
 * -ENOENT if there is no such binary, and with -ESRCH if there is no such probe.
 */
int usdt_resolve(const char *spec, const struct tasks *tasks, struct probe_set *set,
		 struct pair_event *event);

/* Passes visit a BINARY:PROVIDER:NAME for each probe that spec, with globs, matches. */
int usdt_list(const char *spec, int (*visit)(void *context, const char *event), void *context);
