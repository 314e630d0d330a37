/* The candidates within an expression: the names that any of the line's -T and -e has. */
#include <elf.h>
#include <string.h>

#include "cmd/complete.h"
#include "util/base/error.h"
#include "util/expr/complete.h"
#include "util/pairs/resolve.h"
#include "util/probe/pattern.h"
#include "util/symbols/kallsyms.h"
#include "util/uprobe/resolve.h"

/* Of a wider glob only the first are looked at, so that a Tab stays quick. */
#define PROBES_MAX 256

struct search {
	struct kernel_pattern pattern;
	struct probe_set *set;
};

static int add_if_matched(void *context, const struct symbol *symbol)
{
	struct search *search = context;
	struct probe *probe;

	/* A clone's name matches only in part, and BTF does not describe it. */
	if (symbol->type != STT_FUNC || search->set->probes.count >= PROBES_MAX ||
	    strchr(symbol->name, '.') || !kernel_pattern_match(&search->pattern, symbol))
		return 0;
	probe = probe_set_add(search->set, PROBE_KERNEL, symbol->name);
	return probe && probe_add_kernel_site(probe, symbol) ? 0 : -ENOMEM;
}

/* A kernel function is looked up in kallsyms, which like BTF needs no root. */
static int add_functions(const char *name, struct probe_set *set)
{
	struct search search = { .set = set };
	int err;

	if (is_user_function(name))
		return resolve_user_function(name, &(struct tasks){}, set);
	err = kernel_pattern_parse(name, &search.pattern);
	if (err)
		return err;
	return kallsyms_scan(KALLSYMS_PATH, add_if_matched, &search);
}

/* With a key, ptool does not ask whether the two events can be paired by thread. */
static int add_pair(const char *events, struct probe_set *set)
{
	return resolve_pair(&(struct pair_spec){ events, strchr(events, ',') ? "pid" : NULL },
			    &(struct tasks){}, set);
}

/* --key belongs to the last -e before it, or else to the first. */
static const struct given_option *find_keyed_pair(const struct completion *completion)
{
	const struct given_option *pair = NULL;

	vec_for_each(given, &completion->given) {
		if (strcmp(given->name, "events") == 0 &&
		    (!pair || given->index < completion->cursor))
			pair = given;
	}
	return pair;
}

static int offer_name(void *completion, const char *name)
{
	return offer(completion, name, "", NULL);
}

static int offer_names_of(const struct given_option *given, const struct expr_completion *request)
{
	scoped(probe_set_clear) struct probe_set set = {};
	autofree char *value = expand_home(given->value);
	int err = 0;

	if (!value)
		return fail_nomem();
	if (strcmp(given->name, "trace-funcs") == 0)
		err = add_functions(value, &set);
	else if (strcmp(given->name, "events") == 0)
		err = add_pair(value, &set);
	if (err || !set.probes.count)
		return err;
	while (set.probes.count > PROBES_MAX)
		probe_set_drop_last(&set);
	return expr_complete(request, &set);
}

int complete_expression(struct completion *completion, bool is_key)
{
	const struct expr_completion request = { completion->typed, is_key, offer_name,
						 completion };
	const struct given_option *keyed = find_keyed_pair(completion);

	completion->typed = expr_last_name(request.text);
	vec_for_each(given, &completion->given) {
		if ((!is_key || given == keyed) && offer_names_of(given, &request) == -ENOMEM)
			return -ENOMEM;
	}
	if (completion->lines.count)
		return 0;
	return expr_complete(&request, NULL);
}
