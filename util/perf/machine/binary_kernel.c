/* Finds the symbols of a recorded kernel and its modules: in a copy, or in the running kernel. */
#include "util/perf/machine/binary_private.h"

#include <string.h>

#include "util/base/error.h"
#include "util/symbols/build_cache.h"
#include "util/symbols/kallsyms.h"
#include "util/sys/proc.h"

static int load_kallsyms(struct binaries *binaries)
{
	if (!binaries->kallsyms && !binaries->kallsyms_problem &&
	    lazy_kallsyms_open(KALLSYMS_PATH, &binaries->kallsyms))
		binaries->kallsyms_problem = binaries_keep_message(binaries);
	if (!binaries->kallsyms)
		return fail(EPERM, "%s", binaries->kallsyms_problem);
	return 0;
}

/* module is NULL for the kernel itself. */
static int check_running(struct binary *binary, const char *module)
{
	struct build_id id = binary_recorded_id(binary), running;
	bool anchored = module || binary->identity.anchor;

	if (id.size && build_id_of_kernel(module, &running) == 0) {
		int err = check_build_id(&id, &running);

		if (err || anchored)
			return err;
	}
	if (!recorded_since_boot(binary->owner->recording))
		return fail(CHANGED, "the recording cannot be matched with the running kernel");
	return 0;
}

/* Each boot puts the kernel somewhere else. The anchor's address then and now gives the shift. */
static bool find_shift(struct binary *binary, struct lazy_kallsyms *kallsyms)
{
	const char *name = strchr(binary->identity.path, ']');
	uint64_t anchor = name ? lazy_kallsyms_address_of(kallsyms, name + 1) : 0;

	binary->shift = anchor - binary->identity.anchor;
	return anchor;
}

/* A copy outlives an upgrade of the kernel, and is far quicker to read than the original. */
static bool open_cached_kernel(struct binary *binary)
{
	struct build_id id = binary_recorded_id(binary);
	autofree char *path = build_cache_path(&id, "kallsyms");

	if (!path || !binary->identity.anchor || lazy_kallsyms_open(path, &binary->cached_kallsyms))
		return false;
	if (find_shift(binary, binary->cached_kallsyms))
		return true;
	lazy_kallsyms_close(take_ptr(binary->cached_kallsyms));
	return false;
}

int binary_open_kernel(struct binary *binary)
{
	int err;

	if (open_cached_kernel(binary))
		return 0;
	err = check_running(binary, NULL);
	if (err)
		return err;
	err = load_kallsyms(binary->owner);
	if (err || !binary->identity.anchor)
		return err;
	if (!find_shift(binary, binary->owner->kallsyms) ||
	    (binary->shift && !binary_recorded_id(binary).size))
		return fail(CHANGED, "the recording cannot be matched with the running kernel");
	return 0;
}

static int take_if_named(void *context, const struct proc_module *module)
{
	struct proc_module *wanted = context;

	if (strcmp(module->name, wanted->name) != 0)
		return 0;
	wanted->address = module->address;
	return 1;
}

static int find_module(const char *name, uint64_t *address)
{
	struct proc_module wanted = { .name = name };

	if (proc_scan_modules(take_if_named, &wanted) <= 0)
		return fail(ENOENT, "it is not loaded");
	*address = wanted.address;
	return 0;
}

static const struct symtab *find_stored_symbols(const struct binary *binary, const char *name)
{
	struct build_id_text id = build_id_format(&binary->identity.build_id);

	vec_for_each(module, &binary->owner->recording->modules) {
		if (strcmp(module->name, name) == 0 && strcmp(module->build_id, id.text) == 0)
			return module->symbols;
	}
	return NULL;
}

int binary_open_module(struct binary *binary)
{
	autofree char *name = strndup(binary->name + 1, strcspn(binary->name + 1, "]"));
	int err;

	if (!name)
		return fail_nomem();
	binary->stored_symbols = find_stored_symbols(binary, name);
	if (binary->stored_symbols)
		return 0;
	err = find_module(name, &binary->shift);
	if (err)
		return err;
	err = check_running(binary, name);
	if (err)
		return err;
	return load_kallsyms(binary->owner);
}
