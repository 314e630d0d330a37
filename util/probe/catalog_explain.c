/* Why a name cannot be traced, as far as the kernel's lists can tell. */
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/probe/catalog.h"
#include "util/probe/clones.h"
#include "util/probe/suggest.h"

static const struct symbol *first_match(const struct catalog *catalog,
					const struct kernel_pattern *pattern)
{
	const struct symbol *freed = NULL;

	vec_for_each(symbol, &catalog->table->symbols) {
		if (!kernel_pattern_match(pattern, symbol))
			continue;
		if (!catalog_was_freed(catalog, symbol))
			return symbol;
		freed = symbol;
	}
	return freed;
}

static bool has_module(const struct catalog *catalog, const struct kernel_pattern *pattern)
{
	vec_for_each(symbol, &catalog->table->symbols) {
		if (kernel_pattern_match_module(pattern, symbol->module))
			return true;
	}
	return false;
}

static int explain_module(const struct catalog *catalog, const struct kernel_pattern *pattern,
			  const struct symbol *elsewhere)
{
	const char *what =
		has_module(catalog, pattern) ? "no such function in module" : "no loaded module";

	if (pattern->is_glob || !elsewhere)
		return fail(ENOENT, "cannot trace '%s': %s '%s'; see lsmod", pattern->name, what,
			    pattern->module);
	return fail(ENOENT, "cannot trace '%s': %s '%s'; did you mean %s%s%s?", pattern->name, what,
		    pattern->module, pattern->name, elsewhere->module ? ":mod:" : "",
		    elsewhere->module ?: "");
}

/* People know __x64_sys_read as read or sys_read, and __kmalloc as kmalloc. */
static void offer(struct suggestions *near, const char *symbol)
{
	char function[KERNEL_NAME_SIZE];
	const char *system_call;

	snprintf(function, sizeof(function), "%.*s", (int)kernel_name_length(symbol), symbol);
	suggestions_offer(near, function, function);
	if (strcmp(function + strspn(function, "_"), near->typed) == 0)
		suggestions_offer(near, near->typed, function);
	system_call = strstr(function, "_sys_");
	if (system_call && (text_starts_with(function, "__x64_sys") ||
			    text_starts_with(function, "__arm64_sys"))) {
		suggestions_offer(near, system_call + strlen("_"), function);
		suggestions_offer(near, system_call + strlen("_sys_"), function);
	}
}

static int explain_absent(const struct catalog *catalog, const struct kernel_pattern *pattern)
{
	struct suggestions near = { pattern->name };

	if (pattern->is_glob)
		return fail(ENOENT, "no kernel function matches '%s'; 'ptool list' shows them all",
			    pattern->name);
	vec_for_each(symbol, &catalog->table->symbols) {
		if (catalog_entry(catalog, symbol)->filter_index)
			offer(&near, symbol->name);
	}
	return fail(
		ENOENT,
		"no such function in the kernel: '%s' is misspelt, inlined or in a module that is not loaded; %s",
		pattern->name,
		suggestions_text(
			&near,
			"trace a caller, search with ptool list '*WORD*', or time a program's function with latency -T BINARY:FUNCTION"));
}

int catalog_explain(const struct catalog *catalog, const struct kernel_pattern *pattern)
{
	const struct symbol *symbol = first_match(catalog, pattern);

	if (symbol && pattern->is_glob)
		return fail(
			ENOENT,
			"the functions that match '%s' are not traceable; 'ptool list' shows those that are",
			pattern->name);
	if (symbol)
		return fail(
			ENOENT, "'%s' exists but is not traceable: %s", pattern->name,
			catalog_was_freed(catalog, symbol)
				? "it ran at boot, and its code was freed; pick another"
				: "the kernel was built without a hook in it (notrace, noinstr or assembly); trace a caller");
	if (*pattern->module) {
		struct kernel_pattern anywhere = *pattern;

		*anywhere.module = '\0';
		symbol = first_match(catalog, &anywhere);
		if (symbol || !has_module(catalog, pattern))
			return explain_module(catalog, pattern, symbol);
	}
	return explain_absent(catalog, pattern);
}
