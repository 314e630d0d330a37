/* From the start of a run on, the signals that end it are blocked, and wait for the run loop. */
#pragma once

#include <signal.h>
#include <stdbool.h>

static inline sigset_t interrupt_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGQUIT);
	return set;
}

/* Whether one waits. A long step outside the loop asks, so that it can be interrupted too. */
static inline bool interrupt_is_pending(void)
{
	sigset_t pending, ending = interrupt_signals();

	sigpending(&pending);
	sigandset(&pending, &pending, &ending);
	return !sigisemptyset(&pending);
}

/* Takes one that waits, for raise() to put back later. Returns its number, or 0. */
static inline int interrupt_postpone(void)
{
	const sigset_t ending = interrupt_signals();
	int number = sigtimedwait(&ending, NULL, &(struct timespec){});

	return number < 0 ? 0 : number;
}
