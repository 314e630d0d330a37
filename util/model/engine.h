/*
 * An engine measures. The run loop takes it through prepare, start, any number of polls and
 * snapshots, stop, and a last snapshot. Its owner then destroys it.
 */
#pragma once

#include <stdbool.h>

#include "util/base/macros.h"
#include "util/base/scope.h"
#include "util/model/result.h"

struct engine;

struct engine_ops {
	/*
	 * Does all that can fail, while the command is forked but held before its execve.
	 * If it fails, the caller can still try another engine.
	 */
	int (*prepare)(struct engine *engine);
	/* Under -D the command is already running, and may have threads and children. */
	int (*start)(struct engine *engine);
	/* Optional. Does a bounded amount of work. -EPIPE ends the run quietly. */
	int (*poll)(struct engine *engine);
	/* Stops measuring, and drains what is buffered. */
	int (*stop)(struct engine *engine);
	/* Optional. Moves into result what ended since the last snapshot. */
	int (*snapshot)(struct engine *engine, struct result *result, bool last);
	/* Undoes all that the engine changed, from any state, and frees it. */
	void (*destroy)(struct engine *engine);
};

/* Embedded in each engine's own struct. Its descriptors and poll_ms may change at any time. */
struct engine {
	const struct engine_ops *ops;
	int wake_fd; /* poll when this is readable; or -1 */
	int alarm_fd; /* or this, which tells of a change to what the engine depends on; or -1 */
	int poll_ms; /* and at least this often; or -1 */
	struct cut_short cut_short;
};

/*
 * Says that the engine can no longer see every call, and why. Any of its operations may call this,
 * and then returns 0. Stop and a last snapshot follow as usual, and the result is marked. A command
 * runs on to its end; then ptool fails with the cause. The first cause is kept.
 */
void engine_cut_short(struct engine *engine, const char *fmt, ...) printf_like(2, 3);

static inline void engine_destroy(struct engine *engine)
{
	if (engine)
		engine->ops->destroy(engine);
}

DEFINE_GUARD(engine_destroy, struct engine *)
