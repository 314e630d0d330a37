#include "util/expr/describe.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/pairs/resolve.h"
#include "util/probe/clones.h"
#include "util/probe/event_format.h"
#include "util/uprobe/resolve.h"

static void write_line(FILE *out, const char *text, const char *suffix, const char *reason)
{
	text_print(out, 0, text);
	text_print(out, 0, suffix);
	if (reason) {
		autofree char *cause = strndup(reason, error_cause_length(reason));

		fputs("  # ", out);
		text_print(out, 0, cause ?: "");
	}
	fputc('\n', out);
}

static int describe_probe(FILE *out, struct scope_sources *sources, const struct probe_set *set,
			  const char *suffix)
{
	scoped(scope_clear) struct scope scope = { sources, set, set->probes.items };
	int err = scope_describe(&scope);

	if (err)
		return err;
	write_line(out, scope.prototype ?: scope.probe->name, suffix,
		   scope.refusal ?: scope.unknown_names);
	return 0;
}

int describe_kernel_function(FILE *out, struct scope_sources *sources, const char *line)
{
	const char *suffix = strchrnul(line, ' '); /* " [MODULE]" */
	autofree char *name = strndup(line, suffix - line);
	autofree char *module = *suffix ? strndup(suffix + 2, strlen(suffix) - 3) : NULL;
	const struct symbol symbol = { .name = name, .module = module };
	scoped(probe_set_clear) struct probe_set set = {};
	struct probe *probe = name ? probe_set_add(&set, PROBE_KERNEL, name) : NULL;
	struct kernel_site *site = probe ? probe_add_kernel_site(probe, &symbol) : NULL;

	if (!site || (*suffix && !module))
		return fail_nomem();
	site->clone = name[kernel_name_length(name)];
	return describe_probe(out, sources, &set, suffix);
}

int describe_user_function(FILE *out, struct scope_sources *sources, const char *line)
{
	scoped(probe_set_clear) struct probe_set set = {};
	int err = resolve_user_function(line, &(struct tasks){}, &set);

	if (err == -ENOMEM)
		return err;
	if (!err && set.probes.count)
		return describe_probe(out, sources, &set, "");
	write_line(out, line, "", err ? error_message() : NULL);
	return 0;
}

static void write_field(FILE *out, const struct tep_format_field *field)
{
	const char *type = field->type, *brackets = strchrnul(type, '[');

	/* How an array is stored is of no concern to an expression. */
	if (field->flags & TEP_FIELD_IS_DYNAMIC)
		type += strcspn(type, " ") + 1;
	fprintf(out, "    %.*s%s%s%s\n", (int)(brackets - type), type,
		brackets > type && brackets[-1] == '*' ? "" : " ", field->name, brackets);
}

/* The names that a ready-made pair or a USDT probe has, as the beginning of a pair. */
static int describe_pair(FILE *out, const char *line)
{
	autofree char *events = strchr(line, ':') ? text_format("%s,%s", line, line) : strdup(line);
	scoped(scope_sources_clear) struct scope_sources sources = {};
	scoped(probe_set_clear) struct probe_set set = {};
	scoped(scope_clear) struct scope scope = { &sources, &set };
	int err;

	if (!events)
		return fail_nomem();
	err = resolve_pair(&(struct pair_spec){ events }, &(struct tasks){}, &set);
	if (err)
		return err;
	scope.probe = set.probes.items;
	err = scope_describe(&scope);
	vec_for_each(variable, &scope.variables) {
		if (!variable->is_builtin &&
		    !(variable->at_end && pair_event_is_usdt(&scope.probe->begin)))
			fprintf(out, "    %s\n", variable->name);
	}
	return err;
}

int describe_event(FILE *out, const char *line)
{
	scoped(event_format_clear) struct event_format format = {};
	int err;

	write_line(out, line, "", NULL);
	/* Only a tracepoint is called SYSTEM:NAME. */
	if (!strchr(line, ':') || strchr(line, ':') != strrchr(line, ':'))
		return describe_pair(out, line);
	err = event_format_read(&format, line);
	if (err)
		return err;
	for (const struct tep_format_field *field = format.event->format.fields; field;
	     field = field->next)
		write_field(out, field);
	return 0;
}
