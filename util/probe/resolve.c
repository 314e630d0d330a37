#include "util/probe/resolve.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/map.h"
#include "util/base/text.h"
#include "util/probe/catalog.h"
#include "util/probe/clones.h"

/* The maps hold 1 + an index into the set's probes, which move as they are added. */
struct resolver {
	const struct catalog *catalog;
	struct probe_set *set;
	struct intern_pool names;
	struct map by_name; /* the first series of each name */
	struct map by_label;
	VEC(const char *) labels; /* of the new probes: each name with its pattern's module */
	struct map by_address;
	struct map skipped; /* names */
};

static void resolver_clear(struct resolver *resolver)
{
	intern_pool_clear(&resolver->names);
	map_clear(&resolver->by_name, NULL);
	map_clear(&resolver->by_label, NULL);
	vec_free(&resolver->labels);
	map_clear(&resolver->by_address, NULL);
	map_clear(&resolver->skipped, NULL);
}

static struct probe *lookup(const struct resolver *resolver, const struct map *map, uint64_t key)
{
	uintptr_t number = (uintptr_t)map_get(map, key);

	return number ? &resolver->set->probes.items[number - 1] : NULL;
}

static int remember(const struct resolver *resolver, struct map *map, uint64_t key,
		    const struct probe *probe)
{
	return map_put(map, key, (void *)(probe - resolver->set->probes.items + 1));
}

/* The name of the series that the pattern puts a symbol in; NULL in *name if it does not match. */
static int series_of(struct resolver *resolver, const struct kernel_pattern *pattern,
		     const struct symbol *symbol, const char **name)
{
	size_t length = kernel_pattern_match(pattern, symbol);
	char copy[KERNEL_NAME_SIZE];

	*name = NULL;
	if (!length)
		return 0;
	snprintf(copy, sizeof(copy), "%.*s", (int)length, symbol->name);
	*name = intern(&resolver->names, copy);
	return *name ? 0 : -ENOMEM;
}

static int add_site(const struct catalog *catalog, struct probe *probe, const struct symbol *symbol)
{
	const struct symbol *listed = symtab_find(catalog->table, symbol->address);
	const struct symbol *end = catalog->table->symbols.items + catalog->table->symbols.count;
	struct kernel_site *site = probe_add_kernel_site(probe, listed);

	if (!site)
		return -ENOMEM;
	site->filter_index = catalog_entry(catalog, listed)->filter_index;
	site->duplicated = catalog_entry(catalog, listed)->duplicated;
	site->clone = listed->name[kernel_name_length(listed->name)];
	site->split = is_split_part(listed->name);
	for (const struct symbol *alias = listed; alias < end && alias->address == site->address;
	     alias++)
		hazards_mark(site, alias->name);
	log_verbose("%s: %s%s%s at %#" PRIx64, probe->name, listed->name,
		    listed->module ? " in " : "", listed->module ?: "", site->address);
	return 0;
}

/* "NAME [MODULE]" if the pattern names a module, else the name. NULL if memory runs out. */
static const char *label_of(struct resolver *resolver, const struct kernel_pattern *pattern,
			    const char *name)
{
	autofree char *label = NULL;

	if (!*pattern->module)
		return name;
	label = text_format("%s [%s]", name, pattern->module);
	return label ? intern(&resolver->names, label) : NULL;
}

static int find_or_add_probe(struct resolver *resolver, const struct kernel_pattern *pattern,
			     const char *name, struct probe **probe)
{
	const char *label = label_of(resolver, pattern, name);

	if (!label)
		return fail_nomem();
	*probe = lookup(resolver, &resolver->by_label, (uintptr_t)label);
	if (*probe)
		return 0;
	*probe = probe_set_add(resolver->set, PROBE_KERNEL, name);
	if (!*probe || vec_push(&resolver->labels, label))
		return -ENOMEM;
	(*probe)->from_glob = pattern->is_glob;
	if (pattern->is_glob) {
		(*probe)->glob = strdup(pattern->name);
		if (!(*probe)->glob)
			return fail_nomem();
	}
	if (!map_get(&resolver->by_name, (uintptr_t)name) &&
	    remember(resolver, &resolver->by_name, (uintptr_t)name, *probe))
		return -ENOMEM;
	return remember(resolver, &resolver->by_label, (uintptr_t)label, *probe);
}

/* An address belongs to the first series that asks for it, so that no call is counted twice. */
static int claim(struct resolver *resolver, const struct kernel_pattern *pattern, const char *name,
		 const struct symbol *symbol)
{
	struct probe *probe = lookup(resolver, &resolver->by_address, symbol->address);
	int err;

	if (!probe) {
		err = find_or_add_probe(resolver, pattern, name, &probe);
		if (err)
			return err;
		err = remember(resolver, &resolver->by_address, symbol->address, probe);
		if (err)
			return err;
		err = add_site(resolver->catalog, probe, symbol);
		if (err)
			return err;
	}
	if (pattern->is_glob)
		return 0;
	probe->from_glob = false;
	if (strcmp(probe->name, name) != 0)
		log_note("%s is counted under %s, which is the same code", symbol->name,
			 probe->name);
	return 0;
}

/* Says so where a name does not stand for one function of just that name. */
static void note_sites(const struct probe *probe)
{
	const struct kernel_site *site = probe->kernel_sites.items;

	if (probe->kernel_sites.count > 1)
		log_note("%s has %zu copies or clones; tracing them all, as one", probe->name,
			 probe->kernel_sites.count);
	else if (strcmp(site->symbol, probe->name) != 0)
		log_note("tracing %s as %s, %s", probe->name, site->symbol,
			 site->clone ? "the compiler's clone of it" : "another name for its code");
}

static int add_matches(struct resolver *resolver, const struct kernel_pattern *pattern)
{
	const struct catalog *catalog = resolver->catalog;
	size_t before = resolver->set->probes.count;
	bool matched = false;

	vec_for_each(symbol, &catalog->table->symbols) {
		const char *name = NULL;
		int err = 0;

		if (catalog_entry(catalog, symbol)->filter_index)
			err = series_of(resolver, pattern, symbol, &name);
		if (name)
			err = claim(resolver, pattern, name, symbol);
		if (err)
			return err;
		matched |= name != NULL;
	}
	if (!pattern->is_glob && resolver->set->probes.count > before)
		note_sites(&resolver->set->probes.items[before]);
	return matched ? 0 : catalog_explain(catalog, pattern);
}

static int skip_once(struct resolver *resolver, const char *name)
{
	bool partly = map_get(&resolver->by_name, (uintptr_t)name);
	int err;

	if (map_get(&resolver->skipped, (uintptr_t)name))
		return 0;
	err = map_put(&resolver->skipped, (uintptr_t)name, resolver);
	if (err)
		return err;
	return skipped_add(&resolver->set->skipped, name,
			   partly ? "one of its copies is not traceable" : "not traceable");
}

static int add_skipped(struct resolver *resolver, const struct kernel_pattern *pattern)
{
	const struct catalog *catalog = resolver->catalog;

	vec_for_each(symbol, &catalog->table->symbols) {
		const char *name = NULL;
		int err = 0;

		if (!catalog_entry(catalog, symbol)->filter_index &&
		    !catalog_was_freed(catalog, symbol))
			err = series_of(resolver, pattern, symbol, &name);
		if (name && map_get(&resolver->by_name, (uintptr_t)name))
			name = intern(&resolver->names, symbol->name);
		if (name)
			err = skip_once(resolver, name);
		if (err)
			return err;
	}
	return 0;
}

static int rename_probe(struct probe *probe, const char *name)
{
	char *copy = strdup(name);

	if (!copy)
		return fail_nomem();
	free(probe->name);
	probe->name = copy;
	return 0;
}

/* Series that share a name, since their patterns name different modules, take their labels. */
static int tell_namesakes_apart(struct resolver *resolver)
{
	struct probe_set *set = resolver->set;
	struct probe *added = set->probes.items + set->probes.count - resolver->labels.count;

	for (size_t i = 0; i < resolver->labels.count; i++) {
		const char *name = intern(&resolver->names, added[i].name);
		const struct probe *first = lookup(resolver, &resolver->by_name, (uintptr_t)name);

		if (!first)
			return -ENOMEM;
		if (first == &added[i])
			continue;
		if (rename_probe(&added[first - added], resolver->labels.items[first - added]) ||
		    rename_probe(&added[i], resolver->labels.items[i]))
			return -ENOMEM;
	}
	return 0;
}

int resolve_in_catalog(const struct catalog *catalog, char *const *patterns, size_t count,
		       size_t limit, struct probe_set *set)
{
	scoped(resolver_clear) struct resolver resolver = { catalog, set };
	size_t before = set->probes.count;

	for (size_t i = 0; i < count; i++) {
		struct kernel_pattern pattern;
		int err = kernel_pattern_parse(patterns[i], &pattern);

		if (err)
			return err;
		err = add_matches(&resolver, &pattern);
		if (err)
			return err;
		err = add_skipped(&resolver, &pattern);
		if (err)
			return err;
		if (limit && set->probes.count - before > limit)
			return fail(
				E2BIG,
				"'%s' makes %zu functions, and the limit is %zu; narrow it, with the help of 'ptool list'",
				patterns[i], set->probes.count - before, limit);
	}
	return tell_namesakes_apart(&resolver);
}

int resolve_kernel_functions(char *const *patterns, size_t count, size_t limit,
			     struct probe_set *set)
{
	const struct catalog *catalog;
	struct kernel_pattern pattern;
	int err = 0;

	if (!count)
		return 0;
	/* Bad syntax should neither wait for the kernel's lists nor need root. */
	for (size_t i = 0; !err && i < count; i++)
		err = kernel_pattern_parse(patterns[i], &pattern);
	if (err)
		return err;
	err = catalog_shared(&catalog);
	if (err)
		return err;
	return resolve_in_catalog(catalog, patterns, count, limit, set);
}
