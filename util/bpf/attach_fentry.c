/* fentry and fexit: the cheapest probes, for the functions that BTF describes. */
#include <bpf/btf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/map.h"
#include "util/bpf/attach.h"

/* The kernel's BTF, and that of the module that was last asked for. */
struct type_source {
	struct btf *kernel;
	const char *module_name;
	struct btf *module;
	int module_fd;
};

/* The programs of a hook, between loading and attaching. */
struct copies {
	struct hook *hook;
	int entry;
	int exit;
};

typedef VEC(struct copies) copies_list;

static void forget_module(struct type_source *types)
{
	btf__free(take_ptr(types->module));
	close_fd(&types->module_fd);
}

static void type_source_clear(struct type_source *types)
{
	forget_module(types);
	btf__free(types->kernel);
}

static void find_module(struct type_source *types, const char *module)
{
	if (types->module_name && strcmp(types->module_name, module) == 0)
		return;
	forget_module(types);
	types->module_name = module;
	for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
		autoclose int fd = bpf_btf_get_fd_by_id(id);
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		uint32_t size = sizeof(info);

		if (bpf_obj_get_info_by_fd(fd, &info, &size) || !info.kernel_btf ||
		    strcmp(name, module) != 0)
			continue;
		types->module = btf__load_from_kernel_by_id_split(id, types->kernel);
		types->module_fd = take_fd(&fd);
		return;
	}
}

static int find_function(struct type_source *types, const struct kernel_site *site,
			 struct bpf_prog_load_opts *options)
{
	const struct btf *btf = types->kernel;
	int id;

	/* fentry would bind a duplicated name to just one copy. */
	if (site->duplicated || site->clone || site->no_fentry)
		return -EOPNOTSUPP;
	if (site->module) {
		find_module(types, site->module);
		btf = types->module;
		options->attach_btf_obj_fd = types->module_fd;
	}
	id = btf ? btf__find_by_name_kind(btf, site->symbol, BTF_KIND_FUNC) : -ENOENT;
	options->attach_btf_id = id;
	return id < 0 ? id : 0;
}

static int load_copies(const struct latency_object *object, struct type_source *types,
		       struct copies *copies)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY);
	const struct latency_bpf *skeleton = object->skeleton;
	const struct site *site = copies->hook->site;
	int err = find_function(types, site->kernel, &options);

	if (err)
		return err;
	copies->entry = latency_object_copy(object->plain ? skeleton->progs.fentry_plain
							  : skeleton->progs.fentry_full,
					    BPF_PROG_TYPE_TRACING, site->cookie, &options);
	if (copies->entry < 0 || site->kernel->never_returns)
		return copies->entry < 0 ? copies->entry : 0;
	options.expected_attach_type = BPF_TRACE_FEXIT;
	copies->exit = latency_object_copy(object->plain ? skeleton->progs.fexit_plain
							 : skeleton->progs.fexit_full,
					   BPF_PROG_TYPE_TRACING, site->cookie, &options);
	return copies->exit < 0 ? copies->exit : 0;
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
static int yield_to_neighbours(copies_list *list)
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
	vec_for_each(copies, list) {
		if (copies->hook->error ||
		    (uintptr_t)map_get(&programs, target_of(copies->entry)) <=
			    1U + (copies->exit >= 0))
			continue;
		log_verbose("another tracer has programs on %s",
			    copies->hook->site->kernel->symbol);
		copies->hook->error = -EBUSY;
	}
	map_clear(&programs, NULL);
	return err;
}

/* The entry goes first, so that no return is seen without it. */
static void attach_copies(const struct copies *copies)
{
	struct hook *hook = copies->hook;

	hook->entry_link = bpf_raw_tracepoint_open(NULL, copies->entry);
	hook->error = hook->entry_link < 0 ? hook->entry_link : 0;
	if (!hook->error && copies->exit >= 0) {
		hook->return_link = bpf_raw_tracepoint_open(NULL, copies->exit);
		hook->error = hook->return_link < 0 ? hook->return_link : 0;
	}
	hook->means = "fentry";
	if (hook->error)
		hook_detach(hook);
}

static void copies_list_clear(copies_list *list)
{
	vec_for_each(copies, list) {
		close_fd(&copies->entry);
		close_fd(&copies->exit);
	}
	vec_free(list);
}

int attach_fentry(const struct latency_object *object, hook_list *hooks)
{
	scoped(type_source_clear) struct type_source types = { .kernel = btf__load_vmlinux_btf(),
							       .module_fd = -1 };
	scoped(copies_list_clear) copies_list list = {};

	vec_for_each(hook, hooks) {
		struct copies *copies = vec_add(&list);

		if (!copies)
			return -ENOMEM;
		*copies = (struct copies){ hook, -1, -1 };
		hook->error = types.kernel ? load_copies(object, &types, copies) : -ENOENT;
	}
	if (object->config->attach == ATTACH_ANY && yield_to_neighbours(&list))
		return -ENOMEM;
	vec_for_each(copies, &list) {
		if (!copies->hook->error)
			attach_copies(copies);
	}
	return 0;
}
