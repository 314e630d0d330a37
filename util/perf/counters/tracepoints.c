/* Tracepoints as events: SYSTEM:NAME, where either part may be a glob. */
#include "util/perf/counters/lookup.h"

#include <glob.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/state/tracefs.h"

/* Takes ".../SYSTEM/NAME/id" apart. */
static int add_tracepoint(char *path, counter_list *list)
{
	struct counter counter = { .attr.type = PERF_TYPE_TRACEPOINT, .scale = 1 };
	char *name;
	uint32_t id;
	int err;

	*strrchr(path, '/') = '\0';
	name = strrchr(path, '/');
	*name++ = '\0';
	err = tracefs_event_id(basename(path), name, &id);
	if (err)
		return err;
	counter.attr.config = id;
	counter.name = text_format("%s:%s", basename(path), name);
	if (!counter.name || vec_push(list, counter)) {
		free(counter.name);
		return fail_nomem();
	}
	return 0;
}

static int explain_missing(const char *system, const char *name)
{
	int err = tracefs_check_access();

	if (err)
		return err;
	return fail(ENOENT, "there is no tracepoint '%s:%s'; 'ptool list --events' shows them all",
		    system, name);
}

int tracepoints_add(const char *system, const char *name, counter_list *list)
{
	autofree char *pattern = text_format("events/%s/%s/id", system, name);
	scoped(globfree) glob_t found = {};
	int err = 0;

	if (!pattern)
		return fail_nomem();
	if (strpbrk(system, "./") || strpbrk(name, "./"))
		return fail(EINVAL,
			    "'%s:%s' is no tracepoint; expected one such as sched:sched_switch",
			    system, name);
	if (glob(tracefs_path(pattern).text, 0, NULL, &found))
		return explain_missing(system, name);
	for (size_t i = 0; !err && i < found.gl_pathc; i++)
		err = add_tracepoint(found.gl_pathv[i], list);
	return err;
}
