/* From the start of a run on, the signals that end it are blocked, and wait for the run loop. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Whether one waits. A long step outside the loop asks, so that it can be interrupted too. */
static inline bool interrupt_is_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT);
}
