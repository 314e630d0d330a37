#include "util/probe/catalog.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/hash.h"
#include "util/base/progress.h"
#include "util/state/tracefs.h"
#include "util/symbols/kallsyms.h"

struct join {
	struct catalog *catalog;
	size_t position; /* in the table, of the previous line's function */
};

struct listing {
	const struct kernel_pattern *pattern;
	symbol_visitor *visit;
	void *context;
	size_t count;
};

static struct catalog shared;

static bool same_function(const struct symbol *a, const struct symbol *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->module ?: "", b->module ?: "") == 0;
}

/*
 * The list has no addresses before Linux 6.5, but within the kernel and each module it is in their
 * order. So a line means the next symbol of its name, which tells the copies of a name apart.
 */
static int join_line(void *context, const struct symbol *line)
{
	struct join *join = context;
	const struct symbol *symbols = join->catalog->table->symbols.items;
	struct catalog_entry *entries = join->catalog->entries;
	size_t count = join->catalog->table->symbols.count, at = join->position;

	for (size_t tried = 0; tried < count; tried++, at = at + 1 < count ? at + 1 : 0) {
		size_t alias = at;

		if (entries[at].filter_index || !same_function(&symbols[at], line))
			continue;
		while (alias && symbols[alias - 1].address == symbols[at].address)
			alias--;
		for (; alias < count && symbols[alias].address == symbols[at].address; alias++)
			entries[alias].filter_index = line->order;
		join->position = at;
		break;
	}
	return 0;
}

static int mark_duplicates(struct catalog *catalog)
{
	const struct symbol *symbols = catalog->table->symbols.items;
	size_t count = catalog->table->symbols.count, slots = 2 * count + 1;
	/* An open hash table of the first symbol of each name, as 1 + its index. */
	autofree uint32_t *firsts = calloc(slots, sizeof(*firsts));

	if (!firsts)
		return fail_nomem();
	for (size_t i = 0; i < count; i++) {
		size_t slot = hash_text(HASH_START, symbols[i].name) % slots;

		while (firsts[slot] && strcmp(symbols[firsts[slot] - 1].name, symbols[i].name) != 0)
			slot = (slot + 1) % slots;
		if (!firsts[slot]) {
			firsts[slot] = i + 1;
			continue;
		}
		catalog->entries[firsts[slot] - 1].duplicated = true;
		catalog->entries[i].duplicated = true;
	}
	return 0;
}

int catalog_build(const struct symtab *table, const char *list_path, struct catalog *catalog)
{
	PROGRESS_STEP(NULL, "reading the kernel's list of functions");
	const struct symbol *start = symtab_find_name(table, "_sinittext");
	const struct symbol *end = symtab_find_name(table, "_einittext");
	struct join join = { catalog };
	int err;

	*catalog =
		(struct catalog){ table, calloc(table->symbols.count, sizeof(*catalog->entries)) };
	if (!catalog->entries)
		return fail_nomem();
	if (start && end) {
		catalog->boot_start = start->address;
		catalog->boot_end = end->address;
	}
	err = filter_list_scan(list_path, join_line, &join);
	if (!err)
		err = mark_duplicates(catalog);
	if (err)
		catalog_clear(catalog);
	return err;
}

void catalog_clear(struct catalog *catalog)
{
	free(catalog->entries);
	*catalog = (struct catalog){};
}

int catalog_shared(const struct catalog **catalog)
{
	const struct symtab *table;
	int err;

	*catalog = &shared;
	if (shared.table)
		return 0;
	err = tracefs_check_access();
	if (err)
		return err;
	err = kallsyms_shared(&table);
	if (err)
		return err;
	return catalog_build(table, tracefs_path(FILTER_LIST).text, &shared);
}

bool catalog_is_read(void)
{
	return shared.table;
}

static int list_if_matching(void *context, const struct symbol *symbol)
{
	struct listing *listing = context;

	if (!kernel_pattern_match(listing->pattern, symbol))
		return 0;
	listing->count++;
	return listing->visit(listing->context, symbol);
}

static int list_without_addresses(struct listing *listing)
{
	PROGRESS_STEP(NULL, "reading the kernel's list of functions");
	int err = filter_list_scan(tracefs_path(FILTER_LIST).text, list_if_matching, listing);

	if (err || listing->count)
		return err;
	return fail(ENOENT, "no kernel function that can be traced matches '%s'; try a wider glob",
		    listing->pattern->name);
}

int catalog_list(const struct kernel_pattern *pattern, symbol_visitor *visit, void *context)
{
	struct listing listing = { pattern, visit, context };
	const struct catalog *catalog;
	int err = tracefs_check_access();

	if (err)
		return err;
	err = catalog_shared(&catalog);
	if (err)
		return err == -EPERM ? list_without_addresses(&listing) : err;
	vec_for_each(symbol, &catalog->table->symbols) {
		if (!err && catalog_entry(catalog, symbol)->filter_index)
			err = list_if_matching(&listing, symbol);
	}
	return err || listing.count ? err : catalog_explain(catalog, pattern);
}
