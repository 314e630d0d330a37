/* fentry and fexit: the cheapest probes, for the functions that BTF describes. */
#include <string.h>

#include "util/base/log.h"
#include "util/base/map.h"
#include "util/base/progress.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/bpf/probes/probes.h"
#include "util/bpf/tracker/links.h"

/* The BTF of the module that was last asked for. */
struct module_types {
	const char *name;
	struct btf_file *btf;
	int fd;
};

/* A hook whose programs are loaded, and not attached yet. */
struct loaded_hook {
	struct hook *hook;
	struct program_pair programs;
};

typedef VEC(struct loaded_hook) loaded_hooks;

static void forget_module(struct module_types *types)
{
	btf_file_destroy(take_ptr(types->btf));
	close_fd(&types->fd);
}

static void find_module(struct module_types *types, const char *module)
{
	autoclose int fd = -1;

	if (types->name && strcmp(types->name, module) == 0)
		return;
	forget_module(types);
	types->name = module;
	fd = kernel_btf_open(module);
	if (fd >= 0 && btf_file_read(module, kernel_btf(), &types->btf) == 0)
		types->fd = take_fd(&fd);
}

static int find_function(struct module_types *types, const struct kernel_site *site,
			 struct program_target *target)
{
	const struct btf_file *btf = kernel_btf();

	/* fentry would bind a duplicated name to just one copy. */
	if (site->duplicated || site->clone || site->no_fentry)
		return -EOPNOTSUPP;
	if (site->module) {
		find_module(types, site->module);
		btf = types->btf;
		target->owner_fd = types->fd;
	}
	target->btf_id = btf ? btf_file_find(btf, BTF_KIND_FUNC, site->symbol) : 0;
	return target->btf_id ? 0 : -ENOENT;
}

static int load_programs(const struct object *object, struct module_types *types,
			 const struct site *counted, struct program_pair *programs)
{
	struct program_target target = { .probe = site_probe(object, counted) };
	const struct kernel_site *site = counted->kernel;
	int err = find_function(types, site, &target);

	if (err)
		return err;
	return trampoline_load(object, FUNCTION_PROGRAM(object, fentry),
			       site->never_returns ? NULL : FUNCTION_PROGRAM(object, fexit), target,
			       programs);
}

/* The function that a program was loaded for; 0 if there is none. */
static uint64_t target_of(int program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(program, &info, &size) || info.type != BPF_PROG_TYPE_TRACING)
		return 0;
	return (uint64_t)info.attach_btf_obj_id << 32 | info.attach_btf_id;
}

/*
 * Whenever a program joins or leaves a function's trampoline, every fexit program there loses the
 * calls in flight. So a function that has someone else's programs gets kprobes, which disturb no
 * one. Two runs that start together both load before they look, so one sees the other.
 */
static int yield_to_neighbours(loaded_hooks *list)
{
	struct map programs = {}; /* target -> how many */
	int err = 0;

	for (uint32_t id = 0; !err && bpf_prog_get_next_id(id, &id) == 0;) {
		autoclose int fd = bpf_prog_get_fd_by_id(id);
		uint64_t target = target_of(fd);

		if (target)
			err = map_put(&programs, target,
				      (void *)((uintptr_t)map_get(&programs, target) + 1));
	}
	vec_for_each(loaded, list) {
		uintptr_t all = (uintptr_t)map_get(&programs, target_of(loaded->programs.entry));
		uintptr_t own = loaded->programs.exit >= 0 ? 2 : 1;

		if (all <= own)
			continue;
		log_verbose("another tracer has programs on %s",
			    loaded->hook->site->kernel->symbol);
		loaded->hook->error = -EBUSY;
	}
	map_clear(&programs, NULL);
	return err;
}

static void loaded_hooks_clear(loaded_hooks *list)
{
	vec_for_each(loaded, list)
		program_pair_close(&loaded->programs);
	vec_free(list);
}

int probe_fentry(struct tracker *tracker, hook_list *hooks)
{
	struct progress progress = { .total = 2 * hooks->count };
	PROGRESS_STEP(&progress, "attaching fentry programs");
	scoped(forget_module) struct module_types types = { .fd = -1 };
	scoped(loaded_hooks_clear) loaded_hooks list = {};

	vec_for_each(hook, hooks) {
		struct loaded_hook loaded = { hook };

		progress.done++;
		hook->error = load_programs(&tracker->object, &types, hook->site, &loaded.programs);
		if (!hook->error && vec_push(&list, loaded)) {
			program_pair_close(&loaded.programs);
			return -ENOMEM;
		}
	}
	if (tracker->object.config->attach == ATTACH_ANY && yield_to_neighbours(&list))
		return -ENOMEM;
	vec_for_each(loaded, &list) {
		struct hook *hook = loaded->hook;

		if (!hook->error)
			hook->error = trampoline_attach(tracker, hook->site, &loaded->programs);
		progress.done++;
		hook->attached = !hook->error;
		hook->probe = KERNEL_PROBE_FENTRY;
	}
	return 0;
}
