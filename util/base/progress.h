/*
 * Says on a terminal what ptool is busy with, once that has taken half a second. A thread keeps the
 * line up to date, so a step may be one blocking call. Steps nest: the innermost is shown, and the
 * time counts from the outermost. Without a terminal there is no thread.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/base/macros.h"
#include "util/base/scope.h"

/* How far a step is, in any unit. Any thread may change it. It is not shown while total is 0. */
struct progress {
	_Atomic uint64_t done;
	_Atomic uint64_t total;
};

/*
 * Declares a step that lasts until the end of the block. progress may be NULL. The text says what
 * is being done: PROGRESS_STEP(NULL, "reading %s", path).
 */
#define PROGRESS_STEP(progress, ...) PROGRESS_STEP_IF(true, progress, __VA_ARGS__)
#define PROGRESS_STEP_IF(condition, progress, ...)                                  \
	guarded(progress_end) __attribute__((unused)) struct progress_step *step_ = \
		(condition) ? progress_begin(progress, __VA_ARGS__) : NULL

struct progress_step;

/* NULL if there is nowhere to show it. Neither function changes errno or the recorded error. */
struct progress_step *progress_begin(const struct progress *progress, const char *fmt, ...)
	printf_like(2, 3);
void progress_end(struct progress_step *step);

DEFINE_GUARD(progress_end, struct progress_step *)

/* Cheap enough for each record of a file. */
static inline void progress_set(struct progress *progress, uint64_t done)
{
	atomic_store_explicit(&progress->done, done, memory_order_relaxed);
}

/* The thread that shows the present steps, and ends with them; or 0. */
pid_t progress_thread_id(void);

/* Who else may write to the terminal. */
enum terminal_user {
	TERMINAL_COMMAND = 1 << 0,
	TERMINAL_RESULTS = 1 << 1,
};

/* Erases the status line. No step is shown until the terminal has been taken back from all. */
void progress_lend_terminal(enum terminal_user user);
void progress_take_terminal_back(enum terminal_user user);
