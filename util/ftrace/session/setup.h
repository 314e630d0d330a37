/* Claims ftrace for a run, sets it up, and gives it back. */
#pragma once

#include "util/ftrace/session/session.h"

/* Whether the kernel and its other users allow the run, as far as is known without a change. */
int session_check(const struct ftrace_config *config);

/* Claims ftrace, and sets all up but the tracer and the task filter. Recording is off. */
int session_open(struct session *session, const struct ftrace_config *config);

/* Selects the tracer, and enables the events that the decoder needs. Recording stays off. */
int session_attach(struct session *session);

/* Undoes everything. Close the buffers first. */
void session_close(struct session *session);
