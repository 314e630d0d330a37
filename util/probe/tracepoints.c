#include "util/probe/tracepoints.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/probe/suggest.h"
#include "util/state/tracefs.h"

/* One "SYSTEM:NAME" a line. The kernel takes a while to write them, so it is asked once. */
static int read_events(char **events)
{
	static char *known;
	int err = known ? 0 : tracefs_check_access();

	if (!err && !known)
		err = tracefs_read("available_events", &known);
	if (err)
		return err;
	*events = strdup(known);
	return *events ? 0 : fail_nomem();
}

const char *tracepoint_bare_name(const char *event)
{
	const char *colon = strchr(event, ':');

	return colon ? colon + 1 : event;
}

int tracepoint_find(const char *typed, char **found)
{
	struct suggestions near = { tracepoint_bare_name(typed) };
	autofree char *events = NULL;
	const char *match = NULL;
	int err = read_events(&events);

	if (err)
		return err;
	for (char *rest = events, *event; (event = strsep(&rest, "\n"));) {
		suggestions_offer(&near, tracepoint_bare_name(event), event);
		if (strcmp(event, typed) != 0 && strcmp(tracepoint_bare_name(event), typed) != 0)
			continue;
		if (match)
			return fail(EINVAL, "several tracepoints are named '%s'; write %s or %s",
				    typed, match, event);
		match = event;
	}
	if (!match)
		return fail(ENOENT, "no such tracepoint: '%s'; %s", typed,
			    suggestions_text(&near, "'ptool list --events' shows them all"));
	*found = strdup(match);
	return *found ? 0 : fail_nomem();
}

int tracepoints_list(const char *glob, int (*visit)(void *context, const char *event),
		     void *context)
{
	autofree char *events = NULL;
	int err = read_events(&events);

	for (char *rest = events, *event; !err && (event = strsep(&rest, "\n"));) {
		if (fnmatch(glob, event, 0) == 0 ||
		    fnmatch(glob, tracepoint_bare_name(event), 0) == 0)
			err = visit(context, event);
	}
	return err;
}
