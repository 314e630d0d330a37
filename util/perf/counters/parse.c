/* The syntax of -e: lists, groups and modifiers. */
#include "util/perf/counters/counter.h"

#include <ctype.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/model/metric.h"
#include "util/perf/counters/lookup.h"

#define PRECISE_MAX 3
#define MODIFIERS "ukhpGHN"

/* One event, cut into its parts. */
struct spelling {
	char *name; /* of the event, or of its PMU */
	char *terms; /* or NULL without a PMU */
	char modifiers[16]; /* its own and its group's, without N */
	bool counts_only;
};

/* What a group passes on to a member. */
struct inherited {
	const char *modifiers;
	bool leads;
};

static unsigned int precision(const char *letters)
{
	unsigned int count = 0;

	for (; *letters; letters++)
		count += *letters == 'p';
	return count;
}

static int add_modifiers(struct spelling *spelling, const char *letters)
{
	size_t count = strlen(spelling->modifiers);

	for (const char *letter = letters + (*letters == ':'); *letter; letter++) {
		const char *first = strchr(spelling->modifiers, *letter);

		if (!strchr(MODIFIERS, *letter))
			return fail(EINVAL,
				    "'%s' are not modifiers; expected u, k, h, G, H, p or N",
				    letters + (*letters == ':'));
		if (*letter == 'N')
			spelling->counts_only = true;
		else if (!first || (*letter == 'p' && precision(first) < PRECISE_MAX))
			spelling->modifiers[count++] = *letter;
	}
	return 0;
}

static void apply_modifiers(const struct spelling *spelling, struct counter *counter)
{
	const char *letters = spelling->modifiers;
	struct perf_event_attr *attr = &counter->attr;

	counter->counts_only = spelling->counts_only;
	counter->mode_given = strpbrk(letters, "ukh");
	attr->exclude_user = counter->mode_given && !strchr(letters, 'u');
	attr->exclude_kernel = counter->mode_given && !strchr(letters, 'k');
	attr->exclude_hv = counter->mode_given && !strchr(letters, 'h');
	attr->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
	attr->exclude_guest = strchr(letters, 'H') && !strchr(letters, 'G');
	attr->precise_ip = precision(letters);
}

static int complete(const struct spelling *spelling, bool several, struct counter *counter)
{
	const struct metric *metric = metric_counting(counter->attr.type, counter->attr.config);
	const char *letters = spelling->modifiers;

	counter->attr.size = sizeof(counter->attr);
	apply_modifiers(spelling, counter);
	if (metric && metric->is_time)
		strcpy(counter->unit, "ns");
	if (counter->attr.type == PERF_TYPE_TRACEPOINT && !spelling->terms && *letters) {
		autofree char *bare = counter->name;

		counter->name = text_format("%s:%s", bare, letters);
		return counter->name ? 0 : fail_nomem();
	}
	if (counter->name)
		return 0;
	if (spelling->terms || several)
		counter->name = text_format("%s/%s/%s", counter->pmu,
					    spelling->terms ?: spelling->name, letters);
	else
		counter->name = text_format("%s%s%s", spelling->name, *letters ? ":" : "", letters);
	if (!counter->name)
		return fail_nomem();
	return 0;
}

static int add_named(const char *pmu_root, const char *name, counter_list *list)
{
	struct counter counter = { .scale = 1 };
	size_t before = list->count;
	char nearest[32];
	int err;

	if (names_find(name, &counter))
		return vec_push(list, counter);
	err = pmu_add_named(pmu_root, name, list);
	if (err || list->count > before)
		return err;
	if (names_suggest(name, nearest, sizeof(nearest)))
		return fail(ENOENT, "there is no event '%s'; did you mean %s?", name, nearest);
	return fail(ENOENT,
		    "there is no event '%s'; expected one such as cpu-clock, cycles or msr/tsc/",
		    name);
}

/* What follows a colon is the name of a tracepoint if it can't be modifiers. That is taken off. */
static int add_named_or_tracepoint(const char *pmu_root, const char *name, char **rest,
				   counter_list *list)
{
	int err = add_named(pmu_root, name, list);
	char *tracepoint = *rest;

	if (err != -ENOENT || strspn(*rest, MODIFIERS) >= strcspn(*rest, ":"))
		return err;
	*rest += strcspn(*rest, ":");
	if (**rest)
		*(*rest)++ = '\0';
	return tracepoints_add(name, tracepoint, list);
}

/* NAME[:MODIFIERS], SYSTEM:NAME[:MODIFIERS] or PMU/TERMS/[MODIFIERS] */
static int parse_event(const char *pmu_root, char *text, struct inherited group, counter_list *list)
{
	struct spelling spelling = { .name = text };
	char *rest = text + strcspn(text, "/:");
	size_t first = list->count;
	int err;

	if (rest == text)
		return fail(EINVAL,
			    "an event has no name; expected a list such as cycles,cpu-clock");
	if (*rest == '/') {
		*rest++ = '\0';
		spelling.terms = strsep(&rest, "/");
		if (!rest)
			return fail(EINVAL, "a slash is missing; expected %s/%s/", text,
				    spelling.terms);
		err = pmu_add_events(pmu_root, text, spelling.terms, list);
	} else {
		if (*rest)
			*rest++ = '\0';
		err = add_named_or_tracepoint(pmu_root, text, &rest, list);
	}
	if (err)
		return err;
	err = add_modifiers(&spelling, group.modifiers);
	if (err)
		return err;
	/* A group's N does not apply to its leader, unless that is unable to sample. */
	if (group.leads && !list->items[first].uncore)
		spelling.counts_only = false;
	err = add_modifiers(&spelling, rest);
	for (size_t i = first; !err && i < list->count; i++) {
		list->items[i].leader = i;
		err = complete(&spelling, list->count - first > 1, &list->items[i]);
	}
	return err;
}

/* As strsep with ",", but commas between slashes or braces do not count. */
static char *next_item(char **rest)
{
	bool in_terms = false, in_group = false;
	char *item = *rest, *at = item;

	for (; *at && (*at != ',' || in_terms || in_group); at++) {
		in_terms ^= *at == '/';
		in_group = *at == '{' || (in_group && *at != '}');
	}
	*rest = *at ? at + 1 : NULL;
	*at = '\0';
	return item;
}

/* {EVENT,...}[:MODIFIERS] */
static int parse_group(const char *pmu_root, char *text, counter_list *list)
{
	char *modifiers = text + 1, *members = strsep(&modifiers, "}");
	size_t leader = list->count;
	int err = 0;

	if (!modifiers || strchr(members, '{'))
		return fail(EINVAL, "the braces do not pair up; expected a group such as {a,b}");
	while (!err && members) {
		size_t first = list->count;

		err = parse_event(pmu_root, next_item(&members),
				  (struct inherited){ modifiers, first == leader }, list);
		if (!err && list->count - first > 1)
			return fail(EINVAL, "several events match, and a group takes one; write %s",
				    list->items[first].name);
		if (!err)
			list->items[first].leader = leader;
	}
	return err;
}

static void drop_white_space(char *text)
{
	for (const char *from = text; (*text = *from); from++)
		text += !isspace((unsigned char)*from);
}

int counters_parse(const char *pmu_root, const char *text, counter_list *list)
{
	autofree char *copy = strdup(text);
	size_t before = list->count;
	int err = 0;

	if (!copy)
		return fail_nomem();
	drop_white_space(copy);
	for (char *rest = copy; !err && rest;) {
		char *item = next_item(&rest);

		if (*item == '{')
			err = parse_group(pmu_root, item, list);
		else
			err = parse_event(pmu_root, item, (struct inherited){ "" }, list);
	}
	if (err)
		counters_truncate(list, before);
	return err;
}
