/*
 * Other users of ftrace, and the settings that they left. Each check fails with -EBUSY, and names
 * what is in use. None changes anything.
 */
#pragma once

#include "util/ftrace/session/session.h"
#include "util/state/switches.h"

/* No setting that acts on every instance would change the run's results. */
int neighbours_check_shared_settings(const struct ftrace_config *config);

/* Nobody runs this tracer, so the settings that it shares can be changed. */
int neighbours_check_tracer_unused(const char *tracer);

/* Nobody has set the top level up, or has stopped a trace there in order to read it. */
int neighbours_check_top_level(void);

/* The file holds the value that a fresh kernel has. */
int neighbours_check_default(const char *file, const char *value);

/* Watches all through which others can change what the run records, but for tracing_on. */
int neighbours_watch(struct switches *switches, const struct session *session);
