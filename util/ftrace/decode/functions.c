#include "util/ftrace/decode/functions.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

/* Stands in a stack for a frame in code that ftrace generated. */
#define TRAMPOLINE_MARKER INT32_MAX

enum filter {
	FILTER_NONE = 0,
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
		   struct kernel_names *names, const struct prototypes *prototypes)
{
	size_t kept = 0;

	*functions = (struct functions){
		.config = config, .names = names, .prototypes = prototypes, .until_ns = UINT64_MAX
	};
	if (add_sites(functions, config->trace, FILTER_TRACE) ||
	    add_sites(functions, config->graph, FILTER_GRAPH) ||
	    add_sites(functions, config->nograph, FILTER_NOGRAPH) ||
	    add_sites(functions, config->execve, FILTER_NONE))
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
	map_clear(&functions->by_start, NULL);
	vec_for_each(traced, &functions->all)
		free(*traced);
	vec_free(&functions->all);
}

static void find_next_change(struct functions *functions)
{
	uint64_t change_ns = kernel_names_next_change(functions->names, functions->since_ns);

	functions->until_ns =
		change_ns == UINT64_MAX ? UINT64_MAX : change_ns - functions->monotonic_offset_ns;
}

void functions_sync(struct functions *functions, uint64_t record_ns, uint64_t monotonic_ns)
{
	if (!functions->names)
		return;
	functions->monotonic_offset_ns =
		functions->config->monotonic ? 0 : monotonic_ns - record_ns;
	find_next_change(functions);
}

/* The kernel's own functions stay, so that each keeps its one object. */
void functions_forget_addresses(struct functions *functions, uint64_t time_ns)
{
	map_clear(&functions->by_address, NULL);
	vec_for_each(traced, &functions->all) {
		const struct function *function = &(*traced)->function;

		if (function->module || function->name == (*traced)->address_text)
			map_remove(&functions->by_start, function->address);
	}
	functions->since_ns = time_ns + functions->monotonic_offset_ns;
	find_next_change(functions);
}

bool functions_is_execve(const char *name)
{
	return text_ends_with(name, "sys_execve");
}

static bool ends_task(const char *name)
{
	return strcmp(name, "do_exit") == 0 || strcmp(name, "do_task_dead") == 0;
}

static enum function_role role_of(const char *name)
{
	static const struct {
		const char *name;
		enum function_role role;
	} roles[] = {
		{ "irq_enter_rcu", ROLE_IRQ_ENTER },
		{ "irq_exit_rcu", ROLE_IRQ_EXIT },
		{ "__sysvec_irq_work", ROLE_IRQ_WORK }, /* x86 */
		{ "do_handle_IPI", ROLE_IRQ_WORK }, /* arm64, unless it is inlined in the next */
		{ "ipi_handler", ROLE_IRQ_WORK },
		{ "housekeeping_any_cpu", ROLE_IRQ_TARGET },
		{ "arch_irq_work_raise", ROLE_IRQ_RAISE },
		{ "__do_softirq", ROLE_SOFTIRQS },
		{ "handle_softirqs", ROLE_SOFTIRQS },
		{ "__wake_up", ROLE_WAKE_UP },
		{ "hrtimer_wakeup", ROLE_TIMER_WAKEUP },
		{ "rcu_note_context_switch", ROLE_SWITCH_BEGIN },
		{ "__traceiter_sched_switch", ROLE_SWITCH_RECORD },
		{ "finish_task_switch", ROLE_SWITCH_END },
	};
	/* A compiler's clone has a suffix such as ".isra.0". */
	size_t length = strcspn(name, ".");

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (strncmp(name, roles[i].name, length) == 0 && !roles[i].name[length])
			return roles[i].role;
	}
	return ROLE_NONE;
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

static const struct filter_site *site_at(const struct functions *functions, uint64_t address)
{
	if (!functions->sites.count)
		return NULL;
	return bsearch(&address, functions->sites.items, functions->sites.count,
		       sizeof(*functions->sites.items), site_around);
}

static bool is_same_module_function(const struct kernel_site *site, const struct symbol *symbol)
{
	return site->module && symbol && symbol->module &&
	       strcmp(site->module, symbol->module) == 0 && strcmp(site->symbol, symbol->name) == 0;
}

/* A module's function goes by its name, since the module may have gone, or come back elsewhere. */
static unsigned int filters_of_module_function(const struct functions *functions,
					       const struct symbol *symbol)
{
	unsigned int filters = 0;

	vec_for_each(site, &functions->sites) {
		if (is_same_module_function(site->site, symbol))
			filters |= site->filters;
	}
	return filters;
}

/* Fills in the function's start and names, and the filters that name it. */
static int describe(struct functions *functions, uint64_t time_ns, struct function *function,
		    unsigned int *filters)
{
	const struct filter_site *found = site_at(functions, function->address);
	const struct symbol *symbol = NULL;

	if (functions->names && (!found || found->site->module)) {
		int err = kernel_names_find(functions->names, function->address,
					    time_ns + functions->monotonic_offset_ns, &symbol);

		if (err)
			return err;
		find_next_change(functions);
		/* The site holds while its module has not been replaced, also under an alias. */
		if (found &&
		    !(symbol && symbol->module && symbol->address == found->site->address &&
		      strcmp(symbol->module, found->site->module) == 0))
			found = NULL;
	}
	if (found) {
		*function = (struct function){ found->site->address, found->site->symbol,
					       found->site->module };
		*filters = found->filters;
	} else if (symbol) {
		*function = (struct function){ symbol->address, symbol->name, symbol->module };
		*filters = symbol->module ? filters_of_module_function(functions, symbol) : 0;
	} else if (function->address == TRAMPOLINE_MARKER) {
		function->name = "[FTRACE TRAMPOLINE]";
	}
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
		.role = function->name ? role_of(function->name) : ROLE_NONE,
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
	traced->function.index = functions->all.count;
	return vec_push(&functions->all, traced) ? NULL : take_ptr(traced);
}

const struct traced_function *functions_add(struct functions *functions, uint64_t address,
					    uint64_t time_ns)
{
	struct function function = { .address = address };
	struct traced_function *traced;
	unsigned int filters = 0;

	if (describe(functions, time_ns, &function, &filters))
		return NULL;
	traced = map_get(&functions->by_start, function.address);
	if (!traced)
		traced = create(functions, &function, filters);
	if (traced && map_put(&functions->by_start, function.address, traced) == 0 &&
	    map_put(&functions->by_address, address, traced) == 0)
		return traced;
	fail_nomem();
	return NULL;
}
