/* A run's files in tracefs: those of a private instance, or else those of the top level. */
#pragma once

#include "util/ftrace/decode/config.h"
#include "util/ftrace/decode/layout.h"
#include "util/state/state.h"

/* Zeroed holds nothing. */
struct session {
	const struct ftrace_config *config;
	struct state *state;
	const char *folder; /* "instances/NAME/", or "" for the top level */
	uint64_t buffer_bytes; /* per CPU */
	uint64_t wake_bytes; /* of a buffer, at which its reader wakes */
	uint64_t spare_memory_bytes; /* free at the start, and within half of a cgroup's limit */
	struct ftrace_layout layout;
	bool event_is_on[RECORD_KINDS];
};

struct session_file {
	char name[128];
};

/* The name under tracefs of one of the session's files; use it within one expression. */
struct session_file session_file(const struct session *session, const char *file);

/* The same for a file of a tracepoint, such as "enable", below folder. */
struct session_file session_event_file(const char *folder, enum record_kind kind, const char *file);

/* state_set() on one of the session's files. */
int session_set(const struct session *session, const char *file, const char *value);

/* Reads the format of the buffer's pages into the layout. */
int session_load_page_layout(struct session *session);

/* The same for one kind of record. -ENOENT if the kernel has no such record. */
int session_load_layout(struct session *session, enum record_kind kind);

/* Loads a tracepoint's layout and enables it, or disables it. */
int session_set_event(struct session *session, enum record_kind kind, bool on);
