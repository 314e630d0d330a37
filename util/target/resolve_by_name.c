/*
 * The short way for the usual case, a plain name of one function: a pass over ftrace's list that
 * keeps only the matches. Anything else goes to the full resolver, so the rules are in one place.
 *
 * That list is the one that cannot be skipped. Asked for fentry on a function that is not in it,
 * the kernel patches any five-byte nop that comes first, even that of a static branch.
 */
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/state/tracefs.h"
#include "util/symbols/kallsyms.h"
#include "util/target/catalog.h"
#include "util/target/filter_list.h"
#include "util/target/hazards.h"
#include "util/target/pattern.h"
#include "util/target/resolve.h"

#define NAMES_MAX 16
#define NOT_PLAIN 1

struct search {
	struct kernel_pattern patterns[NAMES_MAX];
	struct kernel_site sites[NAMES_MAX];
	size_t count;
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
	site->filter_index = symbol->order;
	site->symbol = strdup(symbol->name);
	site->module = symbol->module ? strdup(symbol->module) : NULL;
	hazards_mark(site, symbol->name);
	return site->symbol && (site->module || !symbol->module) ? 0 : fail_nomem();
}

static int visit(void *context, const struct symbol *symbol)
{
	struct search *search = context;
	bool taken = false;
	int err = 0;

	for (size_t i = 0; !err && i < search->count; i++) {
		if (!kernel_pattern_match(&search->patterns[i], symbol))
			continue;
		if (taken || search->sites[i].symbol || strchr(symbol->name, '.'))
			return NOT_PLAIN;
		err = keep(&search->sites[i], symbol);
		taken = true;
	}
	return err;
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
	err = tracefs_check_access();
	err = err ?: filter_list_scan(tracefs_path(FILTER_LIST).text, visit, search);
	for (size_t i = 0; !err && i < count; i++)
		err = search->sites[i].symbol ? 0 : NOT_PLAIN;
	return err;
}

int resolve_kernel_functions_by_name(char *const *patterns, size_t count, size_t limit,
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

		log_verbose("%s: one function, in %s", site->symbol, site->module ?: "vmlinux");
		err = probe ? vec_push(&probe->kernel_sites, *site) : -ENOMEM;
		if (!err)
			*site = (struct kernel_site){};
	}
	return err;
}

/* A name can also have copies that are not traceable, and only the catalog tells them apart. */
static uint64_t address_among_copies(const struct kernel_site *site)
{
	const struct catalog *catalog;

	if (catalog_shared(&catalog))
		return 0;
	vec_for_each(symbol, &catalog->table->symbols) {
		if (catalog_entry(catalog, symbol)->filter_index &&
		    strcmp(symbol->name, site->symbol) == 0)
			return symbol->address;
	}
	return 0;
}

uint64_t resolve_address(const struct kernel_site *site)
{
	const struct symtab *table;
	uint64_t address = 0;

	if (site->address || kallsyms_shared(&table))
		return site->address;
	vec_for_each(symbol, &table->symbols) {
		if (strcmp(symbol->name, site->symbol) != 0)
			continue;
		if (address)
			return address_among_copies(site);
		address = symbol->address;
	}
	return address;
}
