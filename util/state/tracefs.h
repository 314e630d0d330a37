/* Finding and reading tracefs. File names are relative to it; changes go through state.h. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define FTRACE_ENABLED_PATH "/proc/sys/kernel/ftrace_enabled"

const char *tracefs_root(void);

struct tracefs_path {
	char text[PATH_MAX];
};

/* Use as tracefs_path(file).text within one expression. */
struct tracefs_path tracefs_path(const char *file);

/* Fails, with the remedy, unless tracefs is mounted (it mounts it if it can) and open to us. */
int tracefs_check_access(void);

/* A close-on-exec descriptor, or a negative errno. */
int tracefs_open(const char *file, int flags);
bool tracefs_has(const char *file);

/* The malloc'ed contents, without comment lines and without white space at either end. */
int tracefs_read(const char *file, char **text);

/* The same, but in the form that would set it: "local" for trace_clock, "" for "no pid". */
int tracefs_read_setting(const char *file, char **value);

/* Whether the file lists functions. The kernel drops or renames those of a module that goes. */
bool tracefs_lists_functions(const char *file);

/* Whether two readings of a file differ by no more than that. */
bool tracefs_same_setting(const char *file, const char *first, const char *second);

/* The id of a tracepoint, for perf_event_open(). -ENOENT if there is no such event. */
int tracefs_event_id(const char *system, const char *name, uint32_t *id);

/* Fails, naming the sysctl, if kernel.ftrace_enabled is 0: probes then attach but see nothing. */
int tracefs_check_ftrace_enabled(void);
