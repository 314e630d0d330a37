/*
 * The short way for the usual case, a plain name of one traceable function. The kernel takes longer
 * to print its symbols and ftrace's list than the rest of a short run, so BPF searches both for the
 * names. Anything else, and any failure, goes to the full resolver: the rules are in one place.
 *
 * Neither search can be left out. fentry binds to the first symbol of a name, and on one that is
 * not in ftrace's list it patches any five-byte nop that comes first, even that of a static branch.
 */
#include "bpf_skel/lookup.h"

#include <bpf/bpf.h>
#include <string.h>

#include "bpf_skel/lookup.skel.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/bpf/latency.h"
#include "util/bpf/support.h"
#include "util/probe/catalog.h"
#include "util/probe/pattern.h"
#include "util/probe/resolve.h"

#define FTRACE_TABLE "ftrace_pages_start"

struct name {
	struct kernel_pattern pattern;
	uint64_t address;
	char line[LOOKUP_LINE_SIZE];
	struct symbol listed; /* points into line */
};

/* FTRACE_TABLE follows the run's own names. */
struct search {
	struct name names[LOOKUP_NAMES_MAX];
	size_t count;
	struct lookup_bpf *skeleton;
};

static void search_clear(struct search *search)
{
	lookup_bpf__destroy(search->skeleton);
}

static bool add_name(struct search *search, const char *text)
{
	struct kernel_pattern *pattern = &search->names[search->count].pattern;
	struct name_start *start = &search->skeleton->rodata->wanted[search->count];
	size_t length;

	if (kernel_pattern_parse(text, pattern) || pattern->is_glob || *pattern->module ||
	    strchr(pattern->name, '.'))
		return false;
	length = strnlen(pattern->name, sizeof(start->bytes));
	memcpy(&start->bytes, pattern->name, length);
	memset(&start->mask, 0xff, length);
	search->skeleton->rodata->wanted_count = ++search->count;
	return true;
}

/* False at a clone, at a second copy, and at a function that was named twice. */
static bool note_symbol(struct search *search, const struct symbol *symbol)
{
	bool taken = false;

	for (struct name *name = search->names; name < search->names + search->count; name++) {
		if (!kernel_pattern_match(&name->pattern, symbol))
			continue;
		if (taken || name->address || strchr(symbol->name, '.'))
			return false;
		name->address = symbol->address;
		taken = true;
	}
	return true;
}

static bool find_addresses(struct search *search)
{
	int program = bpf_program__fd(search->skeleton->progs.print_candidates);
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
		if (!note_symbol(search, &symbol))
			return false;
	}
	return !ferror(file);
}

/* False also for an alias, which ftrace and BTF know by another name. */
static bool find_in_list(const struct search *search, struct name *name)
{
	const struct lookup_bpf *skeleton = search->skeleton;

	skeleton->bss->table_address = search->names[search->count - 1].address;
	skeleton->bss->function_address = name->address;
	if (!name->address || support_run(skeleton->progs.find_line, NULL, 0))
		return false;
	memcpy(name->line, skeleton->bss->line, sizeof(name->line));
	filter_list_parse(name->line, &name->listed);
	name->listed.address = skeleton->bss->addresses_shown ? name->address : 0;
	return strcmp(name->listed.name, name->pattern.name) == 0;
}

static bool find_plain(struct search *search, char *const *patterns, size_t count)
{
	bool plain = count < LOOKUP_NAMES_MAX && (search->skeleton = lookup_bpf__open());

	for (size_t i = 0; plain && i <= count; i++)
		plain = add_name(search, i < count ? patterns[i] : FTRACE_TABLE);
	plain = plain && lookup_bpf__load(search->skeleton) == 0 && find_addresses(search);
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
	hazards_mark(site, listed->name);
	log_verbose("%s: one function, in %s", listed->name, listed->module ?: "vmlinux");
	return 0;
}

int latency_resolve(char *const *patterns, size_t count, struct probe_set *set)
{
	scoped(search_clear) struct search search = {};
	int err = 0;

	if (support_begin() || !find_plain(&search, patterns, count))
		return resolve_kernel_functions(patterns, count, LATENCY_FUNCTIONS_MAX, set);
	for (const struct name *name = search.names; !err && name < search.names + count; name++)
		err = add_probe(&name->listed, set);
	return err;
}
