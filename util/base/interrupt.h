/* From the start of a run on, the signals that end it are blocked, and wait for the run loop. */
#pragma once

#include <pthread.h>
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

/*
 * Starts a thread that takes no signals, since those are for the main thread. A stack_bytes of 0
 * gives the default. Returns an errno, as pthread_create() does.
 */
static inline int start_thread_without_signals(pthread_t *thread, size_t stack_bytes,
					       void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	sigset_t all;
	int err;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	if (stack_bytes)
		pthread_attr_setstacksize(&attributes, stack_bytes);
	err = pthread_attr_setsigmask_np(&attributes, &all);
	if (!err)
		err = pthread_create(thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	return err;
}
