/* Reads ftrace's list of the functions that can be traced. */
#include "util/probe/catalog.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

void filter_list_parse(char *line, struct symbol *symbol)
{
	char *end = line + strcspn(line, " \n"), *module = strchr(end, '[');

	*end = '\0';
	if (module)
		module[strcspn(module, "]")] = '\0';
	symbol->name = line;
	symbol->module = module ? module + 1 : NULL;
}

int filter_list_scan(const char *path, symbol_visitor *visit, void *context)
{
	autofclose FILE *file = fopen(path, "re");
	autofree char *line = NULL;
	size_t capacity = 0;
	uint32_t number = 0;
	int err = 0;

	if (!file && errno == ENOENT)
		return fail(
			EOPNOTSUPP,
			"this kernel cannot trace its functions; boot one that has CONFIG_DYNAMIC_FTRACE");
	if (!file)
		return fail(errno, "cannot open %s: %m%s", path,
			    errno == EPERM ? "; is the kernel in lockdown?" : "");
	while (!err && getline(&line, &capacity, file) > 0) {
		struct symbol symbol = { .order = ++number };

		filter_list_parse(line, &symbol);
		/* What is left of a weak function that was overridden. */
		if (!text_starts_with(line, "__ftrace_invalid_address__"))
			err = visit(context, &symbol);
	}
	return !err && ferror(file) ? fail(errno, "cannot read %s: %m", path) : err;
}
