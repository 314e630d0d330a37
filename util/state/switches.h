/*
 * Notices when someone else changes a file through which a run can be silenced. The kernel reports
 * each write by inotify, so an idle run reads nothing, and a change that is taken back shows too.
 */
#pragma once

#include "util/model/engine.h"

enum switch_kind {
	/* Writing the value that it has is harmless, as "sysctl -p" does. */
	SWITCH_SETTING,
	/* Any write does harm: it empties the buffer, or replaces a list. It can be a folder. */
	SWITCH_ACTION,
	/* A second way to write some of the settings. */
	SWITCH_ALIAS,
	/* A module's folder in sysfs. Probes do not return to a module that is loaded again. */
	SWITCH_MODULE,
};

struct switches;

/* Makes the engine's alarm_fd readable at a write, and cuts its run short at a change. */
int switches_open(struct engine *engine, struct switches **switches);
void switches_close(struct switches *switches);

/*
 * Stops watching. The kernel takes some 10 ms to free the watches, and closing waits for that, so
 * call this first and do other slow work in between. Both take NULL.
 */
void switches_forget(struct switches *switches);

/* These start watching, from the present value. A file that this kernel lacks is left out. */
int switches_add_tracefs(struct switches *switches, enum switch_kind kind, const char *folder,
			 const char *file);
int switches_add_ftrace_enabled(struct switches *switches);
int switches_add_kprobes_enabled(struct switches *switches);
int switches_add_module(struct switches *switches, const char *module);

/* Looks at the writes since the last look. It is one system call if there were none. */
int switches_poll(struct switches *switches);

/* The first look. A change that was taken back before the start has done no harm. */
int switches_start(struct switches *switches);

/* Also compares all values, since the kernel and other mounts of /proc change them unreported. */
int switches_verify(struct switches *switches);

/* Fails, naming the switch, if all kprobes are disarmed: they then attach but see nothing. */
int switches_check_kprobes_enabled(void);
