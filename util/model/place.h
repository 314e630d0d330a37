/*
 * A place: where a call spent time for one cause, and who was to blame. Equal places are kept once
 * for the whole process, with a count of references, so series and slow calls share them. Only the
 * main thread may use them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/cause.h"
#include "util/model/frames.h"

/* What the kept places, and the references to them, may take in all. */
#define PLACES_MEMORY_MAX (128 << 20)

enum culprit_kind {
	BY_NOBODY,
	BY_WAKER, /* a task that woke the sleeper */
	BY_HOLDER, /* a task that held the lock */
	BY_RUNNER, /* a task that had the CPU, or that CPU's idle task */
	BY_INTERRUPT, /* it took the time, or ended the wait */
	BY_CGROUP, /* its CPU limit throttled the task */
};

struct culprit {
	enum culprit_kind kind;
	const char *name; /* a task's comm, an interrupt's name or a cgroup's path */
	uint32_t pid;
	uint32_t tid;
	frame_list stack; /* of the task, or inside the interrupt */
	frame_list user_stack;
};

/* With only its cause set, it is that cause's bare place, for the time that has no other. */
struct place {
	enum cause cause;
	bool sampled; /* its time is a weight, not a measurement. Never set in a kept place */
	frame_list stack;
	frame_list user_stack;
	const char *lock; /* or NULL */
	struct culprit by;
};

static inline bool culprit_is_task(const struct culprit *by)
{
	return by->kind == BY_WAKER || by->kind == BY_HOLDER || by->kind == BY_RUNNER;
}

/* As JSON and labels spell it, such as "runqueue". */
const char *cause_key(enum cause cause);

/* It counts as kept, and needs no reference. */
const struct place *place_bare(enum cause cause);
bool place_is_bare(const struct place *place);

/* The kept place that equals this one, or NULL. It takes no reference. */
const struct place *place_find(const struct place *place);

/* A reference to the kept copy, which is made if need be; or NULL with the error recorded. */
const struct place *place_keep(const struct place *place);

/* These take a kept place. */
void place_hold(const struct place *place);
void place_release(const struct place *place);

/* A number below 2^48 that no other kept place has. Earlier places have lower ones. */
uint64_t place_serial(const struct place *place);

/* Whether PLACES_MEMORY_MAX is used up. The callers of place_keep() and place_hold() check it. */
bool places_are_full(void);
