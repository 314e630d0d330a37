/* The keys of "report --sort". */
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/perf/report/report.h"

static const char *const key_names[SORT_KEYS] = { "comm",   "pid", "dso",   "sym",
						  "symoff", "cpu", "socket" };

const char *sort_key_name(enum sort_key key)
{
	return key_names[key];
}

bool report_sorts_by(const struct report_options *options, enum sort_key key)
{
	for (size_t i = 0; i < options->key_count; i++) {
		if (options->keys[i] == key)
			return true;
	}
	return false;
}

static enum sort_key find_key(const char *word)
{
	enum sort_key key = 0;

	if (strcasecmp(word, "symbol") == 0)
		return SORT_SYM;
	while (key < SORT_KEYS && strcasecmp(word, key_names[key]) != 0)
		key++;
	return key;
}

static int refuse_keys(void)
{
	return fail(EINVAL, "expected a list of comm, pid, dso, sym, symoff, cpu and socket");
}

int report_parse_sort(const char *text, struct report_options *options)
{
	autofree char *copy = strdup(text);

	if (!copy)
		return fail_nomem();
	options->key_count = 0;
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ", \t\r\n");
		enum sort_key key = find_key(word);

		if (!*word)
			continue;
		if (key == SORT_KEYS)
			return refuse_keys();
		if (!report_sorts_by(options, key))
			options->keys[options->key_count++] = key;
	}
	if (!options->key_count)
		return refuse_keys();
	return 0;
}
