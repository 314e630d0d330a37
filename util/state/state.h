/*
 * The one owner of ptool's changes to tracefs. Each change is written to a journal under /run
 * before it is made, and the journal is undone, last change first, by the first of these:
 *
 *   state_close()    on every way out that ptool lives to see;
 *   the guardian     a process outside ptool's session, when ptool is killed;
 *   state_recover()  in a later run, when the guardian was killed too.
 *
 * A journal belongs to whoever holds its file lock, so no process id is ever trusted. File names
 * are relative to tracefs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/scope.h"

struct state;

/*
 * Fails, with the remedy, unless this user may change tracefs. Clears what dead runs left, and
 * forks the guardian, so call it before starting threads.
 */
int state_open(struct state **state);

/* Fails as state_open() would, or the first change after it. It starts no guardian. */
int state_check(void);

/*
 * Undoes every change, and frees the state. Close the descriptors that use an instance or an event
 * first. What cannot be undone is reported on stderr, and stays in the journal for a later run.
 */
void state_close(struct state *state);

DEFINE_GUARD(state_close, struct state *)

/*
 * Undoes what dead runs left. Returns the number of such runs, and says on stderr what it cleared.
 * It is cheap, and does nothing without root.
 */
int state_recover(void);

/*
 * Takes the lock on the settings that act on every instance, until state_close(). -EBUSY if another
 * run holds it exclusively, or holds it at all when exclusive is asked for.
 */
int state_lock(struct state *state, bool exclusive);

/* Creates the run's instance. folder is "instances/NAME/", and lives as long as the state. */
int state_add_instance(struct state *state, const char **folder);

/*
 * Replaces a file's contents; an empty value empties a list. Outside the run's instance the old
 * contents are journalled first. If the kernel refuses the value, its errno is returned.
 */
int state_set(struct state *state, const char *file, const char *value);

/* Adds to a list of pids that state_set() has filled, whose entry in the journal covers it. */
int state_extend(const char *file, const char *value);

struct dynamic_event {
	uint32_t id; /* for perf_event_open() */
	uint32_t number; /* among the run's events, from 0 */
};

/*
 * Adds a dynamic event in a group of the run's own. kind is such as "p" or "r4096", and target such
 * as "0xffffffff81234560". If the kernel refuses it, its errno is returned and the state stays
 * usable.
 */
int state_add_event(struct state *state, const char *kind, const char *target,
		    struct dynamic_event *event);

/* Gives such an event one more target. */
int state_extend_event(const struct state *state, const char *kind, const char *target,
		       const struct dynamic_event *event);

/* How often the kernel has skipped each of those events: a malloc'ed array, by their numbers. */
int state_read_event_misses(const struct state *state, uint64_t **misses);
