#include "util/perf/report/filter.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/model/frames.h"

/* Cuts off the next item. A comma within brackets is part of it, as in "map<int, int>::find". */
static char *next_item(char **rest)
{
	char *item = *rest, *end = item;
	int open = 0;

	for (; *end && (*end != ',' || open > 0); end++) {
		/* That of operator< or operator<< opens nothing. */
		if (*end == '<' && !strchr(",<=", end[1]))
			open++;
		else if (*end == '>' && open)
			open--;
	}
	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	return text_trim(item);
}

int filter_parse_names(const char *text, filter_names *names)
{
	autofree char *copy = strdup(text);
	size_t before = names->count;

	if (!copy)
		return fail_nomem();
	for (char *rest = copy; rest;) {
		const char *item = next_item(&rest);
		char *name;

		if (!*item)
			continue;
		name = strdup(item);
		if (!name || vec_push(names, name)) {
			free(name);
			return fail_nomem();
		}
	}
	if (names->count == before)
		return fail(EINVAL, "expected names, with commas between them");
	return 0;
}

int filter_parse_ids(const char *text, filter_ids *ids)
{
	autofree char *copy = strdup(text);

	if (!copy)
		return fail_nomem();
	for (char *rest = copy; rest;) {
		uint64_t id;
		int err = parse_number(strsep(&rest, ","), 0, INT32_MAX, &id);

		if (err)
			return err;
		if (vec_push(ids, id))
			return -ENOMEM;
	}
	return 0;
}

static bool has_id(const filter_ids *ids, int32_t wanted)
{
	vec_for_each(id, ids) {
		if (*id == wanted)
			return true;
	}
	return !ids->count;
}

static bool has_name(const filter_names *names, const char *found,
		     bool (*matches)(const char *typed, const char *found))
{
	vec_for_each(name, names) {
		if (found && matches(*name, found))
			return true;
	}
	return !names->count;
}

static bool is_comm(const char *typed, const char *comm)
{
	return strcmp(typed, comm) == 0;
}

/* A row shows only the last part of a path. */
static bool is_dso(const char *typed, const char *dso)
{
	return strcmp(basename(typed), dso) == 0;
}

/* A name also stands for its versions, and for its inlined copies. */
static bool is_symbol(const char *typed, const char *symbol)
{
	const char *rest;

	if (!text_starts_with(symbol, typed))
		return false;
	rest = symbol + strlen(typed);
	return !*rest || strcmp(rest, INLINED_SUFFIX) == 0 ||
	       (*rest == '@' && strcmp(rest, "@plt") != 0);
}

bool filter_has_task(const struct report_filter *filter, const char *comm, int32_t pid, int32_t tid)
{
	return has_name(&filter->comms, comm, is_comm) && has_id(&filter->pids, pid) &&
	       has_id(&filter->tids, tid);
}

bool filter_has_code(const struct report_filter *filter, const char *dso, const char *sym)
{
	return has_name(&filter->dsos, dso, is_dso) && has_name(&filter->symbols, sym, is_symbol);
}

static void clear_names(filter_names *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

void filter_clear(struct report_filter *filter)
{
	clear_names(&filter->comms);
	clear_names(&filter->dsos);
	clear_names(&filter->symbols);
	vec_free(&filter->pids);
	vec_free(&filter->tids);
	vec_free(&filter->times);
}
