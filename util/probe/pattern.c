#include "util/probe/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/probe/clones.h"

#define ACCEPTED "expected a function such as vfs_read, a glob such as 'vfs_*', or NAME:mod:MODULE"

bool glob_has_wildcards(const char *text)
{
	return strpbrk(text, "*?[");
}

int glob_check(const char *text)
{
	for (const char *at = strchr(text, '['); at; at = strchr(at, '[')) {
		at += 1 + (at[1] == '!' || at[1] == '^');
		at = *at ? strchr(at + 1, ']') : NULL;
		if (!at)
			return fail(
				EINVAL,
				"'%s' has a '[' without its ']'; a glob takes *, ? and sets such as [a-z]",
				text);
	}
	return 0;
}

/* Cuts the module off, and returns it; or NULL. */
static char *split_module(char *text)
{
	char *module = strstr(text, ":mod:");

	if (module) {
		*module = '\0';
		return text_trim(module + strlen(":mod:"));
	}
	module = strstr(text, " [");
	if (!module)
		module = strstr(text, "\t[");
	if (!module || !text_ends_with(module, "]"))
		return NULL;
	*module++ = '\0';
	module[strlen(module) - 1] = '\0';
	return text_trim(module + 1);
}

int kernel_pattern_parse(const char *text, struct kernel_pattern *pattern)
{
	char copy[KERNEL_NAME_SIZE], *name, *module;
	int err;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return fail(EINVAL, "'%.40s...' is too long for a name; " ACCEPTED, text);
	name = text_trim(copy);
	module = split_module(name);
	name = text_trim(name);
	if (!*name && !module)
		return fail(EINVAL, "the name '' is empty; " ACCEPTED);
	if (module && !*module)
		return fail(EINVAL, "'%s' names no module; " ACCEPTED, text);
	if (strpbrk(name, " \t,"))
		return fail(EINVAL, "'%s' is more than one name; repeat the option for each", text);
	if (strchr(name, ':') && !strstr(name, "[:"))
		return fail(EINVAL, "'%s' is not the name of a kernel function; " ACCEPTED, text);
	snprintf(pattern->name, sizeof(pattern->name), "%s", *name ? name : "*");
	snprintf(pattern->module, sizeof(pattern->module), "%s", module ?: "");
	/* The kernel spells dm-crypt as dm_crypt. */
	for (char *p = pattern->module; *p && *p != '['; p++)
		*p = *p == '-' ? '_' : *p;
	pattern->is_glob = glob_has_wildcards(pattern->name);
	err = glob_check(pattern->name);
	if (err)
		return err;
	return glob_check(pattern->module);
}

bool kernel_pattern_match_module(const struct kernel_pattern *pattern, const char *module)
{
	return !*pattern->module || fnmatch(pattern->module, module ?: "vmlinux", 0) == 0;
}

static size_t match_name(const char *name, const char *symbol)
{
	size_t length = 0;

	while (name[length] && name[length] == symbol[length])
		length++;
	return !name[length] && (!symbol[length] || symbol[length] == '.') ? length : 0;
}

static size_t match_glob(const char *glob, const char *symbol)
{
	size_t length = kernel_name_length(symbol);
	char function[KERNEL_NAME_SIZE];

	if (symbol[length]) {
		snprintf(function, sizeof(function), "%.*s", (int)length, symbol);
		if (fnmatch(glob, function, 0) == 0)
			return length;
	}
	return fnmatch(glob, symbol, 0) == 0 ? strlen(symbol) : 0;
}

size_t kernel_pattern_match(const struct kernel_pattern *pattern, const struct symbol *symbol)
{
	size_t length = pattern->is_glob ? match_glob(pattern->name, symbol->name)
					 : match_name(pattern->name, symbol->name);

	if (!length || is_cold_part(symbol->name))
		return 0;
	return kernel_pattern_match_module(pattern, symbol->module) ? length : 0;
}
