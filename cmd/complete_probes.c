/*
 * The candidates for functions and events. The user who types "sudo ptool" may not read tracefs,
 * and gets the names that kallsyms has.
 */
#include <elf.h>
#include <string.h>

#include "cmd/complete.h"
#include "util/base/error.h"
#include "util/base/text.h"
#include "util/pairs/resolve.h"
#include "util/probe/catalog.h"
#include "util/probe/tracepoints.h"
#include "util/symbols/kallsyms.h"
#include "util/uprobe/resolve.h"

/* Each tracepoint has a function of this name and its own. */
#define TRACEPOINT_PREFIX "__traceiter_"

struct offering {
	struct completion *completion;
	const char *suffix;
	bool lists_all; /* since a glob would match only the end of a name */
	size_t binary_length; /* of the "BINARY:" that each name begins with */
};

typedef int spec_visitor(void *context, const char *spec);
typedef int binary_lister(const char *spec, spec_visitor *visit, void *context);

static int offer_user_function(void *context, const char *spec)
{
	const struct offering *offering = context;

	return offer(offering->completion, spec + offering->binary_length, offering->suffix, NULL);
}

/* As PROVIDER:NAME, or once something is typed, as NAME too. */
static int offer_event(void *context, const char *spec)
{
	const struct offering *offering = context;
	const char *event = spec + offering->binary_length, *name = tracepoint_bare_name(event);

	if (offer(offering->completion, event, offering->suffix, NULL))
		return -ENOMEM;
	if (name == event || !*offering->completion->typed)
		return 0;
	return offer(offering->completion, name, offering->suffix, NULL);
}

/* Completes what follows the colon of "BINARY:", or else the binary's path. */
static int complete_in_binary(struct offering *offering, binary_lister *list, spec_visitor *visit)
{
	struct completion *completion = offering->completion;
	const char *colon = strchr(completion->typed, ':');
	autofree char *typed = NULL, *binary = NULL, *spec = NULL;

	if (!colon) {
		completion->kind = "binaries";
		return 0;
	}
	typed = strndup(completion->typed, colon - completion->typed);
	binary = typed ? expand_home(typed) : NULL;
	spec = binary ? text_format("%s:%s*", binary, offering->lists_all ? "" : colon + 1) : NULL;
	if (!spec)
		return fail_nomem();
	completion->typed = colon + 1;
	offering->binary_length = strlen(binary) + 1;
	return list(spec, visit, offering);
}

static int offer_function(void *completion, const struct symbol *symbol)
{
	return symbol->type == STT_FUNC ? offer(completion, symbol->name, " ", NULL) : 0;
}

int complete_function(struct completion *completion)
{
	const struct kernel_pattern all = { "*", .is_glob = true };

	if (strpbrk(completion->typed, ":/"))
		return complete_in_binary(&(struct offering){ completion, " " },
					  list_user_functions, offer_user_function);
	if (catalog_list(&all, offer_function, completion) == 0)
		return 0;
	return kallsyms_scan(KALLSYMS_PATH, offer_function, completion);
}

static int offer_if_tracepoint(void *offering, const struct symbol *symbol)
{
	if (!text_starts_with(symbol->name, TRACEPOINT_PREFIX))
		return 0;
	return offer_event(offering, symbol->name + strlen(TRACEPOINT_PREFIX));
}

int complete_event(struct completion *completion, const char *suffix)
{
	struct offering offering = { completion, suffix, .lists_all = true };
	size_t before = completion->lines.count;
	bool has_colon = strchr(completion->typed, ':'), has_tracefs;
	int err = 0;

	if (strchr(completion->typed, '/'))
		return complete_in_binary(&offering, usdt_list, offer_event);
	has_tracefs = tracepoints_list("*", offer_event, &offering) == 0;
	if (has_colon && completion->lines.count == before)
		err = complete_in_binary(&offering, usdt_list, offer_event);
	/* kallsyms has no systems, so after "SYSTEM:" it takes the start of a name to narrow it. */
	if (has_tracefs || (has_colon && (err != -ENOENT || !*completion->typed)))
		return err;
	offering.binary_length = 0;
	return kallsyms_scan(KALLSYMS_PATH, offer_if_tracepoint, &offering);
}

static int offer_ready_made(void *completion, const char *name)
{
	return offer(completion, name, " ", NULL);
}

int complete_pair(struct completion *completion)
{
	if (skip_earlier_items(completion))
		return complete_event(completion, " ");
	if (list_ready_made("*", offer_ready_made, completion))
		return -ENOMEM;
	return complete_event(completion, ",");
}
