/* The kernel's tracepoints, by name. */
#pragma once

#include <stdbool.h>

/* Sets found to a malloc'ed "SYSTEM:NAME", for such a name or a NAME that only one system has. */
int tracepoint_find(const char *typed, char **found);

/* The NAME of "SYSTEM:NAME", or of "NAME". */
const char *tracepoint_bare_name(const char *event);

/* Passes visit each "SYSTEM:NAME" that the glob matches, whole or by NAME. */
int tracepoints_list(const char *glob, int (*visit)(void *context, const char *event),
		     void *context);
