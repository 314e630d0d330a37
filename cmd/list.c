/* ptool list: what can be traced. */
#include <string.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/expr/describe.h"
#include "util/pairs/resolve.h"
#include "util/probe/catalog.h"
#include "util/uprobe/resolve.h"

typedef VEC(char *) line_list;

struct list_options {
	char **patterns;
	size_t count;
	bool events;
};

static void lines_clear(line_list *lines)
{
	vec_for_each(line, lines)
		free(*line);
	vec_free(lines);
}

static int add_line(void *context, const char *text)
{
	char **line = vec_add((line_list *)context);

	if (!line)
		return -ENOMEM;
	*line = strdup(text);
	return *line ? 0 : fail_nomem();
}

static int add_symbol(void *context, const struct symbol *symbol)
{
	char line[2 * KERNEL_NAME_SIZE];

	if (!symbol->module)
		return add_line(context, symbol->name);
	snprintf(line, sizeof(line), "%s [%s]", symbol->name, symbol->module);
	return add_line(context, line);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A pattern that matches none of a binary's functions may be meant for its USDT probes. */
static int list_in_binary(const char *spec, line_list *lines)
{
	size_t before = lines->count;
	int err = list_user_functions(spec, add_line, lines);
	autofree char *message = err == -ENOENT ? strdup(error_message()) : NULL;

	if (!message)
		return err;
	if (usdt_list(spec, add_line, lines) == 0 && lines->count > before)
		return 0;
	return fail(ENOENT, "%s", message);
}

static int gather(char *text, bool events, line_list *lines)
{
	struct kernel_pattern pattern;
	int err;

	if (events)
		return list_events(text_trim(text), add_line, lines);
	if (is_user_function(text))
		return list_in_binary(text, lines);
	err = kernel_pattern_parse(text, &pattern);
	if (err)
		return err;
	return catalog_list(&pattern, add_symbol, lines);
}

static int describe(struct scope_sources *sources, const char *line, bool events)
{
	if (events)
		return describe_event(stdout, line);
	if (is_user_function(line))
		return describe_user_function(stdout, sources, line);
	return describe_kernel_function(stdout, sources, line);
}

static int list(char *const *patterns, size_t count, bool events, bool in_detail)
{
	scoped(scope_sources_clear) struct scope_sources sources = {};
	scoped(lines_clear) line_list lines = {};
	int err = 0;

	if (!count)
		err = gather((char[]){ "*" }, events, &lines);
	for (size_t i = 0; !err && i < count; i++)
		err = gather(patterns[i], events, &lines);
	if (err)
		return err;
	vec_sort(&lines, by_text);
	/* Describing a line resolves it again, and that has been reported. */
	log_set_verbose(false);
	vec_for_each(line, &lines) {
		if (line != lines.items && by_text(line - 1, line) == 0)
			continue;
		if (in_detail)
			err = describe(&sources, *line, events);
		else
			puts(text_make_printable(*line));
		if (err)
			return err;
	}
	return stdout_flush();
}

int list_functions(char *const *patterns, size_t count)
{
	return list(patterns, count, false, false);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct list_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		options->patterns = calloc(state->argc, sizeof(*options->patterns));
		return options->patterns ? 0 : fail_nomem();
	case 'e':
		options->events = true;
		return 0;
	case ARGP_KEY_ARG:
		options->patterns[options->count++] = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp list_argp = {
	.options =
		(const struct argp_option[]){
			{ "events", 'e', NULL, 0,
			  "list tracepoints, or a binary's USDT probes, for 'ptool latency -e'" },
			{},
		},
	.parser = parse_option,
	.args_doc = "[GLOB...]\nBINARY:GLOB...",
	.doc = "List the kernel functions that can be traced, or those of a program or library. "
	       "With -v, each comes with its prototype, and an event with its fields.\v"
	       "Examples:\n"
	       "  ptool list 'vfs_*'\n"
	       "  ptool list -v vfs_read\n"
	       "  ptool list ':mod:overlay'\n"
	       "  ptool list 'libc:*alloc'\n"
	       "  ptool list --events 'sched:*'\n"
	       "  ptool list --events python3",
};

int cmd_list(int argc, char **argv)
{
	struct list_options options = {};
	int err = options_parse(&list_argp, argc, argv, &options);

	if (!err)
		err = list(options.patterns, options.count, options.events, log_is_verbose());
	free(options.patterns);
	return exit_status(err);
}
