/* The run's hold on ftrace: a private instance, or the top level where there is no choice. */
#pragma once

#include "util/ftrace/engine.h"
#include "util/ftrace/layout.h"
#include "util/state/state.h"

/* Zeroed holds nothing. */
struct session {
	const struct ftrace_config *config;
	struct state *state;
	const char *folder; /* "instances/NAME/", or "" for the top level */
	uint64_t buffer_bytes; /* per CPU */
	struct layout layout;
};

/* Whether the kernel and its other users allow the run, as far as is known without a change. */
int session_check(const struct ftrace_config *config);

/* Claims ftrace, and sets all up but the tracer and the task filter. Recording is off. */
int session_open(struct session *session, const struct ftrace_config *config);

/* Selects the tracer, and enables the events that the decoder needs. Recording stays off. */
int session_attach(struct session *session);

/* Undoes everything. Close the buffers first. */
void session_close(struct session *session);

struct session_file {
	char name[128];
};

/* The name under tracefs of one of the session's files; use it within one expression. */
struct session_file session_file(const struct session *session, const char *file);

/* state_set() on one of the session's files. */
int session_set(const struct session *session, const char *file, const char *value);

/* Loads a tracepoint's layout and enables it, or disables it. */
int session_set_event(struct session *session, enum record_kind kind, bool on);
