/*
 * Takes ptool's own wake-ups out of the traced tasks' calls: the interrupt by which a filling
 * buffer wakes it, the expiry of its timer, and the switch from a task that it preempts. Each is
 * known to be ptool's only once it is under way, so events wait here on their way to the sink.
 * A call that is taken out becomes an EVENT_OWN_WORK. Private to the decoder.
 */
#pragma once

#include "util/ftrace/decode/frames.h"

struct wakeups;

/* Returns NULL with the error recorded. */
struct wakeups *wakeups_create(struct sink *next);

/* Drops the events that still wait. */
void wakeups_destroy(struct wakeups *wakeups);

/* Takes the decoder's events in place of next. Only its event operation is set. */
struct sink *wakeups_sink(struct wakeups *wakeups);

/* The thread, or an interrupt of it, is waking ptool. */
void wakeups_note_waking(struct thread *thread);

/* The thread is leaving its CPU to ptool, though it could run on. */
void wakeups_note_preemption(struct wakeups *wakeups, struct thread *thread);

/* Passes on the events up to that time. Does nothing for NULL. */
int wakeups_release(struct wakeups *wakeups, uint64_t until_ns);
