/* Finding and reading tracefs. File names are relative to it; changes go through state.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fails, with the remedy, unless tracefs is mounted (it mounts it if it can) and open to us. */
int tracefs_check_access(void);

/* A close-on-exec descriptor, or a negative errno. */
int tracefs_open(const char *file, int flags);
bool tracefs_has(const char *file);

/* The malloc'ed contents, without comment lines and without white space at either end. */
int tracefs_read(const char *file, char **text);

/* The id of a tracepoint, for perf_event_open(). -ENOENT if there is no such event. */
int tracefs_event_id(const char *system, const char *name, uint32_t *id);

/* Fails, naming the sysctl, if kernel.ftrace_enabled is 0: probes then attach but see nothing. */
int tracefs_check_ftrace_enabled(void);
