#include "util/expr/glob.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

/* The length of the set, such as "[!a-z]", that the pattern starts with; 0 if it has no end. */
static size_t set_length(const char *pattern)
{
	const char *at = pattern + 1;

	at += *at == '!' || *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at + 2, ":]") : NULL;

		if (class_end)
			at = class_end + 2;
		else
			at += *at == '\\' && at[1] ? 2 : 1;
	}
	return *at ? at + 1 - pattern : 0;
}

/* The length of the part at the start of the pattern that matches one byte. */
static size_t part_length(const char *pattern)
{
	if (*pattern == '[')
		return set_length(pattern) ?: 1;
	return *pattern == '\\' && pattern[1] ? 2 : 1;
}

static int add_part(struct glob_table *table, const char *pattern)
{
	autofree char *part = strndup(pattern, part_length(pattern));

	if (!part)
		return fail_nomem();
	table->final <<= 1;
	if (!table->final)
		return fail(E2BIG,
			    "a pattern has at most %d characters besides its stars; shorten it",
			    GLOB_CHARACTERS_MAX);
	for (size_t byte = 1; byte < ARRAY_SIZE(table->accepts); byte++) {
		if (fnmatch(part, (const char[]){ (char)byte, '\0' }, 0) == 0)
			table->accepts[byte] |= table->final;
	}
	return 0;
}

int glob_compile(const char *pattern, struct glob_table *table)
{
	*table = (struct glob_table){ .final = 1 };
	for (; *pattern; pattern += part_length(pattern)) {
		int err = 0;

		if (*pattern == '*')
			table->loops |= table->final;
		else
			err = add_part(table, pattern);
		if (err)
			return err;
	}
	return 0;
}
