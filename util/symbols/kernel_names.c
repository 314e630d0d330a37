#include "util/symbols/kernel_names.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/symbols/kallsyms.h"
#include "util/sys/hotplug.h"
#include "util/sys/proc.h"

#define STILL_LOADED UINT64_MAX

/* A module's first function lies within so many bytes of the module's address. */
#define FIRST_FUNCTION_WITHIN 4096

/* One stay of a module in the kernel. */
struct module {
	char name[MODULE_NAME_SIZE];
	uint64_t address; /* if it was there from the start */
	uint64_t since_ns; /* the last removal before it came: from then on its space was free */
	uint64_t until_ns;
	const struct symtab *table; /* that has its symbols, among others; NULL until read */
};

struct kernel_names {
	const struct symtab *kernel;
	struct hotplug *events; /* or NULL */
	VEC(struct module) modules;
	VEC(struct symtab *) tables; /* that were read during the run */
	VEC(uint64_t) changes; /* their times, in order */
	uint64_t last_removal_ns;
	uint64_t listed_ns; /* when /proc/modules was last read */
};

static struct module *find_loaded(const struct kernel_names *names, const char *name)
{
	vec_for_each(module, &names->modules) {
		if (module->until_ns == STILL_LOADED && strcmp(module->name, name) == 0)
			return module;
	}
	return NULL;
}

static int add_module(void *context, const struct proc_module *listed)
{
	struct kernel_names *names = context;
	struct module module = { .address = listed->address,
				 .since_ns = names->last_removal_ns,
				 .until_ns = STILL_LOADED };

	if (find_loaded(names, listed->name))
		return 0;
	snprintf(module.name, sizeof(module.name), "%s", listed->name);
	return vec_push(&names->modules, module);
}

static int list_modules(struct kernel_names *names)
{
	names->listed_ns = clock_now_ns();
	return proc_scan_modules(add_module, names);
}

/* The kernel's table may be older than this run. It serves the modules that have not moved. */
static void use_kernel_table(struct kernel_names *names)
{
	const char *previous = NULL;

	vec_for_each(symbol, &names->kernel->symbols) {
		struct module *module;

		if (!symbol->module || symbol->module == previous)
			continue;
		previous = symbol->module;
		module = find_loaded(names, symbol->module);
		if (module && symbol->address - module->address < FIRST_FUNCTION_WITHIN)
			module->table = names->kernel;
	}
}

int kernel_names_create(struct kernel_names **result)
{
	struct kernel_names *names = calloc(1, sizeof(*names));
	int err;

	if (!names)
		return fail_nomem();
	if (hotplug_open(&names->events))
		log_note("%s; a module that replaces another may get its names", error_message());
	err = kallsyms_shared(&names->kernel);
	if (!err)
		err = list_modules(names);
	if (err) {
		kernel_names_destroy(names);
		return err;
	}
	use_kernel_table(names);
	*result = names;
	return 0;
}

void kernel_names_destroy(struct kernel_names *names)
{
	if (!names)
		return;
	hotplug_close(names->events);
	vec_for_each(table, &names->tables)
		symtab_destroy(*table);
	vec_free(&names->tables);
	vec_free(&names->modules);
	vec_free(&names->changes);
	free(names);
}

int kernel_names_fd(const struct kernel_names *names)
{
	return names->events ? hotplug_fd(names->events) : -1;
}

static bool is_unread(const struct module *module)
{
	return module && !module->table && module->until_ns == STILL_LOADED;
}

static bool wants_module(void *context, const char *name)
{
	return is_unread(find_loaded(context, name));
}

static int read_new_modules(struct kernel_names *names)
{
	struct symtab *table;
	bool any = false;
	int err;

	vec_for_each(module, &names->modules)
		any |= is_unread(module);
	if (!any)
		return 0;
	err = kallsyms_load_modules(wants_module, names, &table);
	if (err)
		return err;
	if (vec_push(&names->tables, table)) {
		symtab_destroy(table);
		return -ENOMEM;
	}
	vec_for_each(module, &names->modules) {
		if (is_unread(module))
			module->table = table;
	}
	return 0;
}

static bool has_symbols(const struct module *module)
{
	if (!module->table)
		return false;
	vec_for_each(symbol, &module->table->symbols) {
		if (symbol->module && strcmp(symbol->module, module->name) == 0)
			return true;
	}
	return false;
}

static int apply_event(struct kernel_names *names, const struct hotplug_event *event)
{
	struct module *module = find_loaded(names, event->name);

	if (vec_push(&names->changes, event->time_ns))
		return -ENOMEM;
	/* Symbols that were read while a module started include its init code, which is freed. */
	if (module)
		module->until_ns = event->time_ns;
	if (event->kind == HOTPLUG_MODULE_ADDED)
		return add_module(names, &(struct proc_module){ .name = event->name });
	names->last_removal_ns = event->time_ns;
	if (module && !module->address && !has_symbols(module))
		log_note("module %s was removed before its symbols could be read, so its functions "
			 "have no names",
			 module->name);
	return 0;
}

int kernel_names_update(struct kernel_names *names)
{
	size_t known = names->changes.count;
	struct hotplug_event event;

	while (names->events && hotplug_next(names->events, &event)) {
		if (event.kind != HOTPLUG_CPU_ONLINE && apply_event(names, &event))
			return -ENOMEM;
	}
	return names->changes.count == known ? 0 : read_new_modules(names);
}

/* Code that the kernel generates is listed as if it were in a module. */
static bool is_in_module(const struct symbol *symbol)
{
	return symbol->module && strcmp(symbol->module, "bpf") != 0 &&
	       !text_starts_with(symbol->module, "__builtin__");
}

/* The size of a module's last function is a guess, so the nearest of several is the right one. */
static const struct symbol *find_known(const struct kernel_names *names, uint64_t address,
				       uint64_t time_ns)
{
	const struct symbol *best = symtab_find(names->kernel, address);

	if (best && !best->module)
		return best;
	if (best && is_in_module(best))
		best = NULL;
	vec_for_each(module, &names->modules) {
		const struct symbol *symbol;

		if (!module->table || time_ns < module->since_ns || time_ns >= module->until_ns)
			continue;
		symbol = symtab_find(module->table, address);
		if (symbol && symbol->module && strcmp(symbol->module, module->name) == 0 &&
		    (!best || symbol->address > best->address))
			best = symbol;
	}
	return best;
}

int kernel_names_find(struct kernel_names *names, uint64_t address, uint64_t time_ns,
		      const struct symbol **symbol)
{
	int err;

	*symbol = find_known(names, address, time_ns);
	if (*symbol)
		return 0;
	/* A module is announced only after its init function has run. */
	if (time_ns >= names->listed_ns) {
		err = kernel_names_update(names);
		if (err)
			return err;
		err = list_modules(names);
		if (err)
			return err;
	}
	err = read_new_modules(names);
	if (err)
		return err;
	*symbol = find_known(names, address, time_ns);
	return 0;
}

uint64_t kernel_names_next_change(const struct kernel_names *names, uint64_t time_ns)
{
	uint64_t next = UINT64_MAX;

	for (size_t i = names->changes.count; i && names->changes.items[i - 1] > time_ns; i--)
		next = names->changes.items[i - 1];
	return next;
}
