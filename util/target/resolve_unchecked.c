/*
 * The short way for the usual case, a plain name of one function: a pass over kallsyms that keeps
 * only the matches. Anything else goes to the full resolver, so the rules are in one place.
 */
#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/state/tracefs.h"
#include "util/symbols/kallsyms.h"
#include "util/target/hazards.h"
#include "util/target/pattern.h"
#include "util/target/resolve.h"

#define NAMES_MAX 16
#define NOT_PLAIN 1

struct search {
	struct kernel_pattern patterns[NAMES_MAX];
	struct kernel_site sites[NAMES_MAX];
	size_t count;
	uint64_t previous_address;
};

static void search_clear(struct search *search)
{
	for (size_t i = 0; i < search->count; i++) {
		free(search->sites[i].symbol);
		free(search->sites[i].module);
	}
}

static int keep(struct kernel_site *site, const struct symbol *symbol)
{
	site->address = symbol->address;
	site->symbol = strdup(symbol->name);
	site->module = symbol->module ? strdup(symbol->module) : NULL;
	hazards_mark(site, symbol->name);
	return site->symbol && (site->module || !symbol->module) ? 0 : fail_nomem();
}

static int visit(void *context, const struct symbol *symbol)
{
	struct search *search = context;
	bool alias = symbol->address && symbol->address == search->previous_address;
	int err = 0;

	search->previous_address = symbol->address;
	for (size_t i = 0; !err && symbol->type == STT_FUNC && i < search->count; i++) {
		size_t length = kernel_pattern_match(&search->patterns[i], symbol);

		if (!length)
			continue;
		if (alias || search->sites[i].symbol || strchr(symbol->name, '.'))
			return NOT_PLAIN;
		err = keep(&search->sites[i], symbol);
	}
	return err;
}

/* The symbols of a module are in no order, so its aliases show only here. */
static bool found_apart(const struct search *search)
{
	for (size_t i = 0; i < search->count; i++) {
		const struct kernel_site *site = &search->sites[i];

		if (!site->symbol)
			return false;
		for (const struct kernel_site *other = search->sites; other < site; other++) {
			if (site->address ? other->address == site->address
					  : strcmp(other->symbol, site->symbol) == 0)
				return false;
		}
	}
	return true;
}

static int find_plain(struct search *search, char *const *patterns, size_t count)
{
	int err;

	for (size_t i = 0; i < count; i++) {
		struct kernel_pattern *pattern = &search->patterns[search->count++];

		err = kernel_pattern_parse(patterns[i], pattern);
		if (err)
			return err;
		if (pattern->is_glob || *pattern->module)
			return NOT_PLAIN;
	}
	err = tracefs_check_access() ?: kallsyms_scan(KALLSYMS_PATH, visit, search);
	return err || found_apart(search) ? err : NOT_PLAIN;
}

int resolve_kernel_functions_unchecked(char *const *patterns, size_t count, size_t limit,
				       struct probe_set *set)
{
	scoped(search_clear) struct search search = {};
	int err = NOT_PLAIN;

	if (count && count <= NAMES_MAX && (!limit || count <= limit))
		err = find_plain(&search, patterns, count);
	if (err == NOT_PLAIN)
		return resolve_kernel_functions(patterns, count, limit, set);
	for (size_t i = 0; !err && i < count; i++) {
		struct kernel_site *site = &search.sites[i];
		struct probe *probe = probe_set_add(set, PROBE_KERNEL, site->symbol);

		log_verbose("%s: at %#" PRIx64, site->symbol, site->address);
		err = probe ? vec_push(&probe->kernel_sites, *site) : -ENOMEM;
		if (!err)
			*site = (struct kernel_site){};
	}
	return err;
}
