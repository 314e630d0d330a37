/*
 * The short way for the usual case, a plain name of one traceable function. The kernel takes longer
 * to print its symbols and ftrace's list than the rest of a short run, so both are searched in its
 * memory. Anything else, and any failure, goes to the full resolver: the rules are in one place.
 *
 * Neither search can be left out. fentry binds to the first symbol of a name, and on one that is
 * not in ftrace's list it patches any five-byte nop that comes first, even that of a static branch.
 */
#include "util/bpf/lookup/lookup.h"

#include <bpf/btf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/bpf/load/btf_excerpt.h"
#include "util/bpf/load/deferred.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/bpf/load/support.h"
#include "util/bpf/lookup/symbol_tables.h"
#include "util/probe/catalog.h"
#include "util/probe/pattern.h"
#include "util/probe/resolve.h"

#define FTRACE_TABLE "ftrace_pages_start"

/* Ends a scan of the symbols: a name has a clone or a second copy, or was given twice. */
#define NOT_PLAIN 1

struct name {
	struct kernel_pattern pattern;
	bool found;
	uint64_t address;
	char line[LOOKUP_LINE_SIZE];
	struct symbol listed; /* points into line; its order is its line in ftrace's list */
};

/* FTRACE_TABLE follows the run's own names. */
struct search {
	struct name names[LOOKUP_NAMES_MAX];
	struct name_start starts[LOOKUP_NAMES_MAX];
	size_t count;
	bool addresses_shown;
	struct lookup_bpf *programs;
	deferred_list deferred;
};

static void search_clear(struct search *search)
{
	deferred_clear(&search->deferred);
	lookup_bpf__destroy(search->programs);
}

static bool add_name(struct search *search, const char *text)
{
	struct kernel_pattern *pattern = &search->names[search->count].pattern;
	struct name_start *start = &search->starts[search->count];
	size_t length;

	if (kernel_pattern_parse(text, pattern) || pattern->is_glob || *pattern->module ||
	    strchr(pattern->name, '.'))
		return false;
	length = strnlen(pattern->name, sizeof(start->bytes));
	memcpy(&start->bytes, pattern->name, length);
	memset(&start->mask, 0xff, length);
	search->count++;
	return true;
}

static bool load_programs(struct search *search)
{
	scoped(btf_excerpt_close) struct btf_excerpt types = BTF_EXCERPT_NONE;
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types.path);

	if (support_begin() || btf_excerpt_open(&types) || deferred_register())
		return false;
	search->programs = lookup_bpf__open_opts(&options);
	if (!search->programs)
		return false;
	memcpy(search->programs->rodata->wanted, search->starts, sizeof(search->starts));
	search->programs->rodata->wanted_count = search->count;
	return btf_excerpt_fill(&types, search->programs->obj) == 0 &&
	       deferred_load_object(search->programs->skeleton, &search->deferred) == 0;
}

static int note_symbol(void *context, const struct symbol *symbol)
{
	struct search *search = context;
	bool taken = false;

	for (struct name *name = search->names; name < search->names + search->count; name++) {
		if (!kernel_pattern_match(&name->pattern, symbol))
			continue;
		if (taken || name->found || strchr(symbol->name, '.'))
			return NOT_PLAIN;
		name->address = symbol->address;
		name->found = taken = true;
	}
	return 0;
}

/* The kernel's iterator over its symbols gives a program even the addresses that it hides. */
static bool find_with_iterator(struct search *search)
{
	const struct program_target target = { BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER,
					       kernel_btf_find("bpf_iter_ksym", BTF_KIND_FUNC) };
	autoclose int program = deferred_load(
		&search->deferred, search->programs->progs.print_candidates, &target, NULL);
	autoclose int link = bpf_link_create(program, 0, BPF_TRACE_ITER, NULL);
	autoclose int iterator = bpf_iter_create(link);
	autofclose FILE *file = fdopen(iterator, "r");
	char line[LOOKUP_LINE_SIZE], *name;

	if (!file)
		return false;
	take_fd(&iterator);
	while (fgets(line, sizeof(line), file)) {
		struct symbol symbol = { .address = strtoull(line, &name, 16) };

		symbol.name = text_trim(name);
		if (note_symbol(search, &symbol))
			return false;
	}
	return !ferror(file);
}

/* The tables are quicker, but Linux 6.1 has no symbols for them, and hidden addresses hide them. */
static bool find_addresses(struct search *search)
{
	int outcome = symbol_tables_scan(search->programs, search->starts, search->count,
					 note_symbol, search);

	for (struct name *name = search->names; name < search->names + search->count; name++) {
		if (outcome < 0)
			name->found = false;
		else
			name->address = symbol_tables_address(search->programs, name->pattern.name);
	}
	return outcome < 0 ? find_with_iterator(search) : outcome != NOT_PLAIN;
}

/* False also for an alias, which ftrace and BTF know by another name. */
static bool find_in_list(const struct search *search, struct name *name)
{
	const struct lookup_bpf *programs = search->programs;
	char *offset, *size;

	programs->bss->table_address = search->names[search->count - 1].address;
	programs->bss->function_address = name->address;
	if (!name->found || !name->address || support_run(programs->progs.find_line, NULL, 0))
		return false;
	memcpy(name->line, programs->bss->line, sizeof(name->line));
	filter_list_parse(name->line, &name->listed);
	offset = strchr(name->line, '+');
	size = strchr(name->line, '/');
	if (!offset || !size)
		return false;
	*offset = '\0';
	name->listed.size = strtoull(size + 1, NULL, 16);
	name->listed.address = search->addresses_shown ? name->address : 0;
	name->listed.order = programs->bss->line_number;
	return strcmp(name->listed.name, name->pattern.name) == 0;
}

static bool find_plain(struct search *search, char *const *patterns, size_t count,
		       bool needs_addresses)
{
	bool plain = count && count < LOOKUP_NAMES_MAX;

	for (size_t i = 0; plain && i <= count; i++)
		plain = add_name(search, i < count ? patterns[i] : FTRACE_TABLE);
	if (!plain || !load_programs(search))
		return false;
	search->addresses_shown = symbol_tables_address(search->programs, FTRACE_TABLE);
	plain = (search->addresses_shown || !needs_addresses) && find_addresses(search);
	for (size_t i = 0; plain && i < count; i++)
		plain = find_in_list(search, &search->names[i]);
	return plain;
}

static int add_probe(const struct symbol *listed, struct probe_set *set)
{
	struct probe *probe = probe_set_add(set, PROBE_KERNEL, listed->name);
	struct kernel_site *site = probe ? probe_add_kernel_site(probe, listed) : NULL;

	if (!site)
		return -ENOMEM;
	site->filter_index = listed->order;
	hazards_mark(site, listed->name);
	log_verbose("%s: one function, in %s", listed->name, listed->module ?: "vmlinux");
	return 0;
}

static int look_up(char *const *patterns, size_t count, size_t limit, bool needs_addresses,
		   struct probe_set *set)
{
	scoped(search_clear) struct search search = {};
	int err = 0;

	if (catalog_is_read() || !find_plain(&search, patterns, count, needs_addresses))
		return resolve_kernel_functions(patterns, count, limit, set);
	for (const struct name *name = search.names; !err && name < search.names + count; name++)
		err = add_probe(&name->listed, set);
	return err;
}

int lookup_kernel_functions(char *const *patterns, size_t count, size_t limit,
			    struct probe_set *set)
{
	return look_up(patterns, count, limit, true, set);
}

int lookup_kernel_functions_for_bpf(char *const *patterns, size_t count, size_t limit,
				    struct probe_set *set)
{
	return look_up(patterns, count, limit, false, set);
}
