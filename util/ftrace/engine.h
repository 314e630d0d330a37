/* The ftrace engine: it sets a tracer up, decodes its binary records, and feeds a sink. */
#pragma once

#include <stdint.h>

#include "util/ftrace/decode/config.h"
#include "util/model/engine.h"
#include "util/model/sink.h"

/*
 * The sink must outlive the engine. If prepare fails, nothing is left changed.
 */
int ftrace_engine_create(const struct ftrace_config *config, struct sink *sink,
			 struct engine **engine);

/* Whether an error of the set-up says that ftrace can't be had here, so that BPF is worth a try. */
bool ftrace_was_unavailable(int err);

/* Fails, with the remedy, unless this user can run function_graph now. Changes nothing. */
int ftrace_check(void);

/*
 * What function_graph adds to a call, on this machine and at this moment. It times a system call
 * of ptool's own with and without a traced function inside, so no engine may be running.
 */
int ftrace_measure_cost(uint64_t *ns);
