/* Files by build id from debuginfod: its cache, and the servers that DEBUGINFOD_URLS names. */
#pragma once

#include <stdbool.h>

#include "util/symbols/build_id.h"

enum served_file {
	SERVED_DEBUG_FILE,
	SERVED_BINARY,
};

/*
 * The malloc'ed path of the file in debuginfod's cache; or NULL, as it always is if no server is
 * named. It waits for a download, with progress on a terminal. name is for messages.
 */
char *debuginfod_fetch(enum served_file kind, const struct build_id *id, const char *name);

/* False in a static program, where util/static/debuginfod.c stands in for this module. */
bool debuginfod_is_built(void);

/* Fails if the client cannot be loaded. It asks no server. */
int debuginfod_check(void);
