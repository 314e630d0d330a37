#include "util/ftrace/decode/functions.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

/* Stands in a stack for a frame in code that ftrace generated. */
#define TRAMPOLINE_MARKER INT32_MAX

enum filter {
	FILTER_TRACE = 1,
	FILTER_GRAPH = 2,
	FILTER_NOGRAPH = 4,
};

struct filter_site {
	const struct kernel_site *site;
	unsigned int filters;
};

static int add_sites(struct functions *functions, const struct probe_set *set, enum filter filter)
{
	if (!set)
		return 0;
	vec_for_each(probe, &set->probes) {
		vec_for_each(site, &probe->kernel_sites) {
			if (vec_push(&functions->sites, ((struct filter_site){ site, filter })))
				return -ENOMEM;
		}
	}
	return 0;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct filter_site *)a)->site->address,
		       ((const struct filter_site *)b)->site->address);
}

int functions_init(struct functions *functions, const struct ftrace_config *config,
		   const struct symtab *symbols, const struct prototypes *prototypes)
{
	size_t kept = 0;

	*functions = (struct functions){ .config = config,
					 .symbols = symbols,
					 .prototypes = prototypes };
	if (add_sites(functions, config->trace, FILTER_TRACE) ||
	    add_sites(functions, config->graph, FILTER_GRAPH) ||
	    add_sites(functions, config->nograph, FILTER_NOGRAPH))
		return -ENOMEM;
	vec_sort(&functions->sites, by_address);
	vec_for_each(site, &functions->sites) {
		if (kept && by_address(site, &functions->sites.items[kept - 1]) == 0)
			functions->sites.items[kept - 1].filters |= site->filters;
		else
			functions->sites.items[kept++] = *site;
	}
	functions->sites.count = kept;
	return 0;
}

void functions_clear(struct functions *functions)
{
	vec_free(&functions->sites);
	map_clear(&functions->by_address, NULL);
	map_clear(&functions->by_start, free);
}

bool functions_is_execve(const char *name)
{
	return text_ends_with(name, "sys_execve");
}

static bool ends_task(const char *name)
{
	return strcmp(name, "do_exit") == 0 || strcmp(name, "do_task_dead") == 0;
}

/* A record's address can lie past the start of its function, such as after an endbr64. */
static int site_around(const void *address, const void *candidate)
{
	const struct kernel_site *site = ((const struct filter_site *)candidate)->site;
	uint64_t wanted = *(const uint64_t *)address;

	if (wanted < site->address)
		return -1;
	return wanted > site->address && wanted - site->address >= site->size;
}

/* Fills in the function's start and names, and returns the filters that name it. */
static unsigned int describe(const struct functions *functions, struct function *function)
{
	const struct filter_site *found = NULL;
	const struct symbol *symbol = NULL;

	if (functions->sites.count)
		found = bsearch(&function->address, functions->sites.items, functions->sites.count,
				sizeof(*found), site_around);
	if (found) {
		*function = (struct function){ found->site->address, found->site->symbol,
					       found->site->module };
		return found->filters;
	}
	if (functions->symbols)
		symbol = symtab_find(functions->symbols, function->address);
	if (symbol)
		*function = (struct function){ symbol->address, symbol->name, symbol->module };
	else if (function->address == TRAMPOLINE_MARKER)
		function->name = "[FTRACE TRAMPOLINE]";
	return 0;
}

static struct traced_function *create(struct functions *functions, const struct function *function,
				      unsigned int filters)
{
	autofree struct traced_function *traced = malloc(sizeof(*traced));

	if (!traced)
		return NULL;
	*traced = (struct traced_function){
		.function = *function,
		.wanted = filters & FILTER_TRACE || !probes_given(functions->config->trace),
		.root = filters & FILTER_GRAPH || !probes_given(functions->config->graph),
		.pruned = filters & FILTER_NOGRAPH,
		.execve = function->name && functions_is_execve(function->name),
		.ends_task = function->name && ends_task(function->name),
	};
	snprintf(traced->address_text, sizeof(traced->address_text), "0x%08" PRIx64,
		 function->address);
	traced->function.name = function->name ?: traced->address_text;
	if (functions->prototypes)
		traced->prototype = prototypes_find(functions->prototypes, function->module,
						    traced->function.name);
	traced->function.index = functions->by_start.count;
	return map_put(&functions->by_start, function->address, traced) ? NULL : take_ptr(traced);
}

const struct traced_function *functions_add(struct functions *functions, uint64_t address)
{
	struct function function = { .address = address };
	unsigned int filters = describe(functions, &function);
	struct traced_function *traced = map_get(&functions->by_start, function.address);

	if (!traced)
		traced = create(functions, &function, filters);
	if (traced && map_put(&functions->by_address, address, traced) == 0)
		return traced;
	fail_nomem();
	return NULL;
}
