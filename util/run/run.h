/* The one loop of the tracing commands: it runs the command, and takes an engine through a run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/engine.h"
#include "util/run/workload.h"
#include "util/sys/tasks.h"

struct run {
	enum result_kind kind; /* of the results that it delivers */
	struct tasks tasks;
	uint64_t delay_ns;
	uint64_t duration_ns; /* or 0 */
	uint64_t interval_ns; /* or 0 */
	/* Optional. Runs just before the engine starts. */
	int (*starting)(void *context);
	/* Optional. Gets each interval's result, or the run's. It may move the contents out. */
	int (*deliver)(void *context, struct result *result, bool last);
	void *context;

	/* What happened, once run_engine returns. */
	bool prepared; /* if not, the command has not started, and another engine may try */
	bool interrupted; /* a signal or a closed pipe ended the run */
	bool command_failed; /* the error is that the command could not be started */
	struct cut_short cut_short; /* the engine ended the run, which is then no error here */
	int status; /* the command's, or 0 without one */
};

/*
 * Runs until the command or the listed tasks exit, the duration is over, the output's reader goes
 * away, or SIGINT, SIGTERM or SIGHUP arrives. Those signals stay blocked afterwards, so that the
 * caller can finish its output and destroy the engine.
 */
int run_engine(struct run *run, struct engine *engine);
