#include "util/pairs/resolve.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/probe/pattern.h"
#include "util/probe/suggest.h"
#include "util/probe/tracepoints.h"

#define ACCEPTED "expected two, as in sys_enter,sys_exit, or block, runqueue, syscalls or locks"

static const struct ready_made {
	const char *name;
	enum probe_kind kind;
	const char *telling_terms;
} ready_made[] = {
	{ "block", PROBE_BLOCK, "op,bytes,sector" },
	{ "runqueue", PROBE_RUNQUEUE, "preempted,prev_comm,prev_pid" },
	{ "syscalls", PROBE_SYSCALLS, "arg1,arg2,arg3,ret" },
	{ "locks", PROBE_LOCKS, "holder_comm,holder_pid" },
};

static const struct ready_made *find_ready_made(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(ready_made); i++) {
		if (strcasecmp(name, ready_made[i].name) == 0)
			return &ready_made[i];
	}
	return NULL;
}

const char *pair_telling_terms(const struct pair_spec *spec)
{
	autofree char *copy = strdup(spec->events);
	const struct ready_made *pair = copy ? find_ready_made(text_trim(copy)) : NULL;

	return pair ? pair->telling_terms : NULL;
}

static int add_ready_made(const char *name, const char *key, struct probe_set *set)
{
	const struct ready_made *pair = find_ready_made(name);
	struct suggestions near = { name };

	if (pair && key)
		return fail(EINVAL, "%s pairs its events by itself; leave out --key", pair->name);
	if (pair)
		return probe_set_add(set, pair->kind, pair->name) ? 0 : -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(ready_made); i++)
		suggestions_offer(&near, ready_made[i].name, ready_made[i].name);
	return fail(EINVAL, "'%s' is not a pair of events; %s", name,
		    suggestions_text(&near, ACCEPTED));
}

/* A tracepoint's name has no slash, and at most one colon. */
static bool can_be_tracepoint(const char *typed)
{
	return !strchr(typed, '/') && strchr(typed, ':') == strrchr(typed, ':');
}

/* A:B is a tracepoint if there is one, and else the probe B of the binary A. */
static int resolve_event(const char *typed, const struct tasks *tasks, struct probe_set *set,
			 struct pair_event *event)
{
	autofree char *no_tracepoint = NULL;
	int tracepoint_err = 0, err;

	if (can_be_tracepoint(typed)) {
		tracepoint_err = tracepoint_find(typed, &event->name);
		if (!tracepoint_err || !strchr(typed, ':'))
			return tracepoint_err;
		no_tracepoint = strdup(error_message());
	}
	event->name = strdup(typed);
	if (!event->name)
		return fail_nomem();
	err = usdt_resolve(typed, tasks, set, event);
	/* With no binary of that name either, a tracepoint is the likelier meaning. */
	if (err == -ENOENT && no_tracepoint)
		return fail(-tracepoint_err, "%s", no_tracepoint);
	return err;
}

/* The first comma that is in no brackets and no string; or NULL. */
static char *find_comma(char *text)
{
	int depth = 0;

	for (bool quoted = false; *text; text++) {
		if (*text == '\\' && text[1])
			text++;
		else if (*text == '"')
			quoted = !quoted;
		else if (!quoted && *text == ',' && !depth)
			return text;
		else if (!quoted)
			depth += !!strchr("([", *text) - !!strchr(")]", *text);
	}
	return NULL;
}

/* Parts "A,B", in place. "A" alone gives A twice. False if a part is empty or there are more. */
static bool split(char *text, char **first, char **second)
{
	char *comma = find_comma(text);

	if (comma)
		*comma = '\0';
	*first = text_trim(text);
	*second = comma ? text_trim(comma + 1) : *first;
	return **first && **second && !find_comma(*second);
}

static int set_keys(const char *typed, struct probe *probe)
{
	autofree char *copy = strdup(typed);
	char *begin, *end;

	if (!copy)
		return fail_nomem();
	if (!split(copy, &begin, &end))
		return fail(EINVAL,
			    "--key '%s': expected one expression for both events, or one for each",
			    typed);
	probe->begin.key = strdup(begin);
	probe->end.key = strdup(end);
	return probe->begin.key && probe->end.key ? 0 : fail_nomem();
}

static int add_pair(const char *begin, const char *end, const char *key, const struct tasks *tasks,
		    struct probe_set *set)
{
	autofree char *name = text_format("%s,%s", begin, end);
	struct probe *probe = name ? probe_set_add(set, PROBE_EVENTS, name) : NULL;
	int err;

	if (!probe)
		return fail_nomem();
	err = resolve_event(begin, tasks, set, &probe->begin);
	if (err)
		return err;
	err = resolve_event(end, tasks, set, &probe->end);
	if (err)
		return err;
	log_verbose("%s: from %s to %s", name, probe->begin.name, probe->end.name);
	if (key)
		return set_keys(key, probe);
	return crossing_check(probe->begin.name, probe->end.name);
}

/* A series has the name of its pair, so a second pair of that name must be the same one. */
static int drop_if_repeated(struct probe_set *set)
{
	const struct probe *last = &set->probes.items[set->probes.count - 1];

	for (const struct probe *probe = set->probes.items; probe < last; probe++) {
		if (probe->kind != last->kind || strcmp(probe->name, last->name) != 0)
			continue;
		if (strcmp(probe->begin.key ?: "", last->begin.key ?: "") != 0 ||
		    strcmp(probe->end.key ?: "", last->end.key ?: "") != 0)
			return fail(EINVAL, "%s is given twice, with different keys; keep one",
				    last->name);
		probe_set_drop_last(set);
		break;
	}
	return 0;
}

int resolve_pair(const struct pair_spec *spec, const struct tasks *tasks, struct probe_set *set)
{
	autofree char *copy = strdup(spec->events);
	char *begin, *end;
	int err;

	if (!copy)
		return fail_nomem();
	if (!split(copy, &begin, &end))
		return fail(EINVAL, "'%s' is not a pair of events; " ACCEPTED, spec->events);
	if (begin == end)
		err = add_ready_made(begin, spec->key, set);
	else
		err = add_pair(begin, end, spec->key, tasks, set);
	if (err)
		return err;
	return drop_if_repeated(set);
}

struct listing {
	int (*visit)(void *context, const char *event);
	void *context;
	size_t count;
};

static int list_one(void *context, const char *event)
{
	struct listing *listing = context;

	listing->count++;
	return listing->visit(listing->context, event);
}

int list_ready_made(const char *glob, int (*visit)(void *context, const char *event), void *context)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(ready_made); i++) {
		if (fnmatch(glob, ready_made[i].name, 0) == 0)
			err = visit(context, ready_made[i].name);
	}
	return err;
}

static int list_kernel_events(const char *glob, struct listing *listing)
{
	int err = tracepoints_list(glob, list_one, listing);

	if (err)
		return err;
	return list_ready_made(glob, list_one, listing);
}

static int list_probes(const char *glob, struct listing *listing)
{
	autofree char *spec = text_format("%s%s", glob, strchr(glob, ':') ? "" : ":*");

	return spec ? usdt_list(spec, list_one, listing) : fail_nomem();
}

int list_events(const char *glob, int (*visit)(void *context, const char *event), void *context)
{
	struct listing listing = { visit, context };
	autofree char *no_tracepoint = NULL;
	int tracepoint_err = 0, err = glob_check(glob);

	if (err)
		return err;
	if (can_be_tracepoint(glob)) {
		tracepoint_err = list_kernel_events(glob, &listing);
		if (listing.count)
			return tracepoint_err;
		if (!tracepoint_err)
			tracepoint_err = fail(
				ENOENT,
				"no tracepoint matches '%s'; 'ptool list --events' shows them all",
				glob);
		no_tracepoint = strdup(error_message());
	}
	err = list_probes(glob, &listing);
	if (err == -ENOENT && no_tracepoint)
		return fail(-tracepoint_err, "%s", no_tracepoint);
	if (err || listing.count)
		return err;
	return fail(ESRCH, "no USDT probe matches '%s'; 'ptool list BINARY:GLOB' shows functions",
		    glob);
}
