#include "util/bpf/object/values.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/needs.h"
#include "util/bpf/object/stack_names.h"
#include "util/expr/format.h"
#include "util/sys/cgroup.h"

/* As many blocks as fit in so many bytes, up to this power of two. */
#define BLOCKS_BYTES_MAX (UINT64_C(32) << 20)
#define BLOCK_BITS_MAX 15

#define CACHE_LINE 64
#define GROUP_VALUES_COUNT (1U << GROUP_VALUES_BITS)

static uint32_t block_size(const struct value_settings *settings)
{
	return roundup(sizeof(struct value_block) + settings->size, CACHE_LINE);
}

static void size_maps(const struct object *object)
{
	const struct value_settings *settings = &object->values.settings;
	const struct tracker_bpf *skeleton = object->skeleton;

	if (settings->size) {
		bpf_map__set_value_size(skeleton->maps.value_blocks, block_size(settings));
		bpf_map__set_max_entries(skeleton->maps.value_blocks, 1U << settings->block_bits);
	}
	if (settings->group_size) {
		bpf_map__set_value_size(skeleton->maps.group_values,
					sizeof(struct group_values) + settings->group_size);
		bpf_map__set_max_entries(skeleton->maps.group_values,
					 GENERATIONS * GROUP_VALUES_COUNT);
	}
	bpf_map__set_max_entries(skeleton->maps.globs, MAX(object->config->plan->globs.count, 1));
}

static int open_cgroups(struct object_values *values)
{
	autoclose int top = cgroup_open_root();
	struct stat status;

	if (top < 0)
		return top;
	if (fstat(top, &status))
		return fail(errno, "cannot look at the mounted cgroup2: %m");
	values->settings.top_cgroup = status.st_ino;
	values->cgroups = take_fd(&top);
	return 0;
}

int values_choose_settings(struct object *object)
{
	struct value_settings *settings = &object->values.settings;
	const struct plan *plan = object->config->plan;
	int err;

	if (!plan)
		return 0;
	*settings = (struct value_settings){
		.at_entry = plan->at_entry,
		.at_end = plan->at_end,
		.group_size = plan->group_size,
		.kept_size = plan->kept_size,
		.size = plan->size,
		.block_bits = plan->size ? BLOCK_BITS_MAX : 0,
		.filters = plan->request->uses[EXPR_IF] != NULL,
		.keys_have_texts = plan->keys_have_texts,
		.task_ids = plan->task_ids,
	};
	/* A call that is stuck or printed at once needs its group before the tallies have it. */
	if (slow_calls_wanted(object->config))
		settings->kept_size = MAX(plan->kept_size, plan->group_size);
	if (getrandom(&settings->seed, sizeof(settings->seed), GRND_INSECURE) < 0)
		settings->seed = clock_now_ns();
	while ((uint64_t)block_size(settings) << settings->block_bits > BLOCKS_BYTES_MAX)
		settings->block_bits--;
	err = plan->names_cgroups || plan->compares_cgroups ? open_cgroups(&object->values) : 0;
	if (err)
		return err;
	object->skeleton->rodata->value_settings = *settings;
	size_maps(object);
	if (plan->at_entry || plan->at_end || plan->has_keys)
		object_want_program(object->skeleton->progs.ptool_library);
	if (plan->names_cgroups) {
		bpf_map__set_max_entries(object->skeleton->maps.removed_cgroups,
					 REMOVED_CGROUPS_MAX);
		object_want_program(object->skeleton->progs.ptool_cgroup_rm);
	}
	return 0;
}

int values_prepare(struct object *object)
{
	const struct plan *plan = object->config->plan;
	const struct tracker_bpf *skeleton = object->skeleton;
	int err = 0;

	if (!plan)
		return 0;
	for (uint32_t i = 0; !err && i < plan->globs.count; i++)
		err = bpf_map_update_elem(bpf_map__fd(skeleton->maps.globs), &i,
					  &plan->globs.items[i].table, BPF_ANY);
	if (!err && plan->group_size)
		err = map_array(skeleton->maps.group_values, &object->values.groups);
	return err ? support_fail(err, "prepare the maps of the expressions") : 0;
}

void values_clear(struct object *object)
{
	unmap_array(&object->values.groups);
	if (object->values.cgroups)
		close(object->values.cgroups);
	object->values = (struct object_values){};
}

/* Whose values are being named, and when it had them. */
struct naming {
	const struct object *object;
	uint64_t time_ns;
};

static char *cgroup_name(void *context, uint64_t id)
{
	const struct object *object = ((const struct naming *)context)->object;
	char *path = cgroup_path_of(object->values.cgroups, id);
	char removed[CGROUP_PATH_SIZE] = "";

	if (path)
		return path;
	if (bpf_map_lookup_elem(bpf_map__fd(object->skeleton->maps.removed_cgroups), &id, removed))
		return text_format("(cgroup %" PRIu64 ")", id);
	return strndup(removed, sizeof(removed));
}

static char *user_symbol_name(void *context, uint32_t pid, uint64_t address)
{
	const struct naming *naming = context;

	return stack_names_user_address(naming->object->values.stacks, (pid_t)pid, naming->time_ns,
					address);
}

static const struct group_values *find_values(const struct object *object, uint64_t hash)
{
	for (uint32_t i = 0; i < GENERATIONS * GROUP_VALUES_TRIES; i++) {
		uint32_t index = group_values_index(i % GENERATIONS, hash, i / GENERATIONS);
		const struct group_values *entry = mapped_item(&object->values.groups, index);

		if (__atomic_load_n(&entry->hash, __ATOMIC_ACQUIRE) == hash)
			return entry;
	}
	return NULL;
}

int values_group(const struct object *object, size_t probe, const struct group_id *id,
		 const void *kept, struct group *group)
{
	struct naming naming = { object, clock_now_ns() };
	const struct engine_namer namer = { cgroup_name, user_symbol_name, &naming };
	const struct value_settings *settings = &object->values.settings;

	if (!object->config->plan)
		return 0;
	if (settings->kept_size < settings->group_size)
		kept = NULL;
	if (settings->group_size && id->words[0] && !kept) {
		const struct group_values *entry = find_values(object, id->words[0]);

		if (!entry)
			return -ENOENT;
		naming.time_ns = entry->time_ns;
		kept = entry->slots;
	}
	return format_group(object->config->plan, probe, id, kept, &namer, group);
}

int values_show(const struct object *object, size_t probe, const void *kept, uint64_t time_ns,
		value_list *values)
{
	struct naming naming = { object, time_ns };
	const struct engine_namer namer = { cgroup_name, user_symbol_name, &naming };

	if (!object->values.settings.kept_size)
		return 0;
	return format_shown(object->config->plan, probe, kept, &namer, values);
}

void values_forget(struct object *object, uint32_t generation)
{
	__u64 *used = &object->skeleton->bss->group_values_used[generation];

	for (uint32_t i = 0; *used && i < GROUP_VALUES_COUNT; i++)
		memset(mapped_item(&object->values.groups, generation * GROUP_VALUES_COUNT + i), 0,
		       sizeof(struct group_values));
	*used = 0;
	object->values.forgotten_ns = clock_now_ns();
}

bool values_are_due(const struct object *object, uint32_t generation)
{
	uint64_t used = __atomic_load_n(&object->skeleton->bss->group_values_used[generation],
					__ATOMIC_RELAXED);

	/* What a process has mapped is known for only some seconds after it has exited. */
	if (used && object->config->plan->names_user_symbols &&
	    clock_now_ns() - object->values.forgotten_ns > NS_PER_SEC)
		return true;
	return used > GROUP_VALUES_COUNT / 4;
}
