/* Pairs of tracepoints, timed from the first to the second. */
#include "util/probe/resolve.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/probe/pattern.h"
#include "util/probe/suggest.h"
#include "util/state/tracefs.h"

#define ACCEPTED "expected two, as in sys_enter,sys_exit or SYSTEM:NAME,SYSTEM:NAME"

/* One "SYSTEM:NAME" a line. */
static int read_events(char **events)
{
	int err = tracefs_check_access();

	if (err)
		return err;
	return tracefs_read("available_events", events);
}

static const char *bare_name(const char *event)
{
	const char *colon = strchr(event, ':');

	return colon ? colon + 1 : event;
}

static int find_event(const char *events, const char *typed, char **found)
{
	struct suggestions near = { bare_name(typed) };
	autofree char *copy = strdup(events);
	const char *match = NULL;

	if (!copy)
		return fail_nomem();
	for (char *rest = copy, *event; (event = strsep(&rest, "\n"));) {
		suggestions_offer(&near, bare_name(event), event);
		if (strcmp(event, typed) != 0 && strcmp(bare_name(event), typed) != 0)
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

int resolve_event_pair(const char *pair, struct probe_set *set)
{
	autofree char *copy = strdup(pair), *events = NULL, *name = NULL;
	autofree char *begin_event = NULL, *end_event = NULL;
	char *end = copy, *begin = strsep(&end, ",");
	struct probe *probe;
	int err;

	if (!copy)
		return fail_nomem();
	begin = text_trim(begin);
	end = end ? text_trim(end) : NULL;
	if (!end || !*begin || !*end || strchr(end, ','))
		return fail(EINVAL, "'%s' is not a pair of tracepoints; " ACCEPTED, pair);
	err = read_events(&events);
	if (err)
		return err;
	err = find_event(events, begin, &begin_event);
	if (err)
		return err;
	err = find_event(events, end, &end_event);
	if (err)
		return err;
	name = text_format("%s,%s", begin, end);
	probe = name ? probe_set_add(set, PROBE_EVENTS, name) : NULL;
	if (!probe)
		return fail_nomem();
	log_verbose("%s: from %s to %s", name, begin_event, end_event);
	probe->begin_event = take_ptr(begin_event);
	probe->end_event = take_ptr(end_event);
	return 0;
}

int list_events(const char *glob, int (*visit)(void *context, const char *event), void *context)
{
	autofree char *events = NULL;
	bool matched = false;
	int err = glob_check(glob);

	if (err)
		return err;
	err = read_events(&events);
	for (char *rest = events, *event; !err && (event = strsep(&rest, "\n"));) {
		if (fnmatch(glob, event, 0) != 0 && fnmatch(glob, bare_name(event), 0) != 0)
			continue;
		matched = true;
		err = visit(context, event);
	}
	if (err || matched)
		return err;
	return fail(ENOENT, "no tracepoint matches '%s'; 'ptool list --events' shows them all",
		    glob);
}
