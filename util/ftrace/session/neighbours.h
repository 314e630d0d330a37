/*
 * Other users of ftrace, and the settings that they left. Each check fails with -EBUSY, and names
 * what is in use. None changes anything.
 */
#pragma once

#include "util/ftrace/decode/config.h"

/* No setting that acts on every instance would change the run's results. */
int neighbours_check_shared_settings(const struct ftrace_config *config);

/* Nobody runs this tracer, so the settings that it shares can be changed. */
int neighbours_check_tracer_unused(const char *tracer);

/* Nobody has set the top level up, or has stopped a trace there in order to read it. */
int neighbours_check_top_level(void);

/* The file holds the value that a fresh kernel has. */
int neighbours_check_default(const char *file, const char *value);

struct watched_setting;

/* Settings as they were when the run was set up. Zeroed is empty. */
struct watched_settings {
	VEC(struct watched_setting) settings;
};

/* Notes the settings that the run depends on, and that others can change. folder is the run's. */
int neighbours_watch(struct watched_settings *watched, const struct ftrace_config *config,
		     const char *folder);

/* Fails, with -ESTALE, if one of them is different now, or if recording is off. */
int neighbours_verify(const struct watched_settings *watched);
void watched_settings_clear(struct watched_settings *watched);
