#include "util/bpf/object/object.h"

#include <bpf/btf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "bpf_skel/core/why_shared.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/progress.h"
#include "util/bpf/load/btf_excerpt.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/needs.h"
#include "util/bpf/object/values.h"
#include "util/sys/cgroup.h"

#define DENSE_BYTES_MAX (UINT64_C(32) << 20)
#define SPARSE_BITS_MIN 15
#define SPARSE_ENTRIES_PER_CPU 512

/* Open calls that all tasks together can have, beyond those that fit in their own states. */
#define DEEP_KERNEL_CALLS 8192
#define DEEP_USER_CALLS 65536

#define NO_TASK UINT32_MAX

_Static_assert(sizeof(((struct tracker_bpf *)0)->rodata->counted_cpus) == sizeof(struct cpuset),
	       "the programs and struct cpuset hold the same CPUs");
_Static_assert(LATENCY_SLOWEST_MAX == SLOWEST_MAX, "the option's limit is that of the programs");

int object_add_sites(struct object *object, size_t probe_index)
{
	const struct probe *probe = &object->config->probes->probes.items[probe_index];
	size_t first = object->sites.count, copies = probe->kernel_sites.count;
	struct site site = { .probe = probe_index,
			     .cookie = site_cookie(first, first, 0),
			     .always_returns = probe->kind == PROBE_PROGRAM };

	if (probe->kind != PROBE_KERNEL)
		return vec_push(&object->sites, site);
	vec_for_each(kernel, &probe->kernel_sites) {
		site.kernel = kernel;
		site.cookie = site_cookie(object->sites.count, first, kernel->split ? copies : 0);
		site.always_returns = !kernel->never_returns && !kernel->no_fentry;
		if (vec_push(&object->sites, site))
			return -ENOMEM;
	}
	return 0;
}

static int number_sites(struct object *object)
{
	for (size_t i = 0; i < object->config->probes->probes.count; i++) {
		if (object_add_sites(object, i))
			return -ENOMEM;
	}
	if (object->sites.count > SITES_MAX)
		return fail(E2BIG,
			    "these functions have %zu copies, and BPF times at most %d; name fewer",
			    object->sites.count, SITES_MAX);
	return 0;
}

bool object_has_probe(const struct object *object, enum probe_kind kind)
{
	vec_for_each(probe, &object->config->probes->probes) {
		if (probe->kind == kind)
			return true;
	}
	return false;
}

static size_t dense_tally_size(const struct object *object)
{
	size_t rows = roundup(object->config->linear.rows, CHUNK_CELLS);

	return offsetof(struct dense_tally, cells) + (CELL_FIRST_ROW + rows) * sizeof(__u64);
}

static void choose_scope(struct object *object)
{
	const struct latency_config *config = object->config;
	struct tracker_settings *settings = &object->settings;
	const struct tasks *tasks = config->tasks;

	/* A BPF program runs on behalf of the whole machine, and that includes ptool. */
	settings->all_tasks = tasks->scope == TASKS_ALL || config->programs_max;
	settings->self = config->programs_max ? NO_TASK : (uint32_t)getpid();
	settings->held_command =
		tasks->command_held && !config->programs_max ? tasks->command_pid : 0;
	settings->inherit = !tasks->no_inherit;
	settings->has_threads = tasks->tids.count > 0;
	settings->in_namespace = tasks_in_pid_namespace();
	settings->processes_only =
		!settings->all_tasks && !settings->has_threads && !settings->in_namespace;
	settings->has_cpus = tasks->has_cpus;
	settings->has_cgroup = config->tasks->cgroup != NULL;
}

static void choose_tallies(struct object *object)
{
	const struct latency_config *config = object->config;
	struct tracker_settings *settings = &object->settings;
	uint64_t dense_bytes =
		(uint64_t)settings->sites * settings->cpus * dense_tally_size(object);
	bool too_large = dense_bytes * GENERATIONS > DENSE_BYTES_MAX;
	bool sparse = config->why || config->by != GROUP_NONE || settings->has_subjects ||
		      (too_large && settings->sites > 1);

	object->slow_generations = config->intervals || sparse ? GENERATIONS : 1;
	object->dense_copies = sparse ? 1 : settings->cpus;
	if (sparse) {
		settings->sparse_bits = SPARSE_BITS_MIN;
		while (1U << settings->sparse_bits < SPARSE_ENTRIES_PER_CPU * settings->cpus)
			settings->sparse_bits++;
	}
	settings->slow_records = config->slowest;
	if (config->slowest &&
	    (config->probes->files.count || object_has_probe(object, PROBE_BLOCK)))
		settings->slow_records += SLOW_SPARE_RECORDS;
}

static void choose_settings(struct object *object)
{
	const struct latency_config *config = object->config;
	struct tracker_settings *settings = &object->settings;

	settings->sites = object->sites.count + config->programs_max;
	settings->linear = config->linear;
	settings->grouping = config->by;
	settings->slower_ns = config->slower_ns;
	settings->why = config->why;
	settings->preempts = object->kernel.preempts;
	settings->sends_slower = config->slower_sink != NULL;
	settings->counter_mask = config->counter_mask;
	settings->on_cpu_only = config->on_cpu_only;
	choose_scope(object);
	pairs_choose_settings(config, settings);
	choose_tallies(object);
	settings->plain = settings->sites == 1 && !settings->sparse_bits &&
			  !settings->linear.rows && !settings->has_cpus && !settings->has_cgroup &&
			  !settings->slow_records && !settings->slower_ns && !config->plan;
}

/* A map that the run does not use has one entry. */
static void size_map(struct bpf_map *map, bool used, uint32_t entries)
{
	bpf_map__set_max_entries(map, used ? entries : 1);
}

/* The kernel sets up a bucket for each entry of a hash map, however few are used. */
static uint32_t most_tasks(void)
{
	int64_t limit;

	if (file_read_number("/proc/sys/kernel/threads-max", &limit) || limit < 1)
		return TASKS_MAX;
	return MIN(limit, TASKS_MAX);
}

static int size_maps(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;
	const struct latency_config *config = object->config;
	struct tracker_bpf *skeleton = object->skeleton;
	bool user = object_has_probe(object, PROBE_USER);

	bpf_map__set_value_size(skeleton->maps.dense, dense_tally_size(object));
	size_map(skeleton->maps.dense, true, GENERATIONS * settings->sites * object->dense_copies);
	size_map(skeleton->maps.sparse, settings->sparse_bits,
		 GENERATIONS << settings->sparse_bits);
	size_map(skeleton->maps.spare_slots, true, most_tasks());
	size_map(skeleton->maps.deep_calls, true, user ? DEEP_USER_CALLS : DEEP_KERNEL_CALLS);
	size_map(skeleton->maps.place_ring, config->why, PLACE_RING_BYTES);
	size_map(skeleton->maps.skip_counters, true, settings->sites);
	size_map(skeleton->maps.counters, config->counter_mask, PROG_METRICS_MAX * settings->cpus);
	pairs_size_maps(object);
	return slow_calls_configure(object);
}

static void choose_core_programs(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;
	const struct tracker_bpf *skeleton = object->skeleton;

	if (settings->in_namespace)
		object_want_program(skeleton->progs.ptool_pid_ns);
	if (!settings->all_tasks || settings->preempts)
		object_want_program(skeleton->progs.ptool_task_new);
	if (settings->has_threads)
		object_want_program(skeleton->progs.ptool_task_exec);
}

int map_array(const struct bpf_map *map, struct mapped_array *array)
{
	size_t item_size = bpf_map__value_size(map), count = bpf_map__max_entries(map);
	void *items;

	if (!bpf_map__autocreate(map))
		return 0;
	items = mmap(NULL, item_size * count, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map),
		     0);
	if (items == MAP_FAILED)
		return -errno;
	*array = (struct mapped_array){ items, item_size, count };
	return 0;
}

void unmap_array(struct mapped_array *array)
{
	if (array->items)
		munmap(take_ptr(array->items), array->item_size * array->count);
}

static int map_results(struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	if (map_array(skeleton->maps.dense, &object->dense) ||
	    map_array(skeleton->maps.sparse, &object->sparse) ||
	    map_array(skeleton->maps.thinned_counts, &object->thinned_counts) ||
	    map_array(skeleton->maps.open_calls, &object->open_calls) ||
	    map_array(skeleton->maps.task_snapshot, &object->task_snapshot) ||
	    map_array(skeleton->maps.slow_floors, &object->slow_floors) ||
	    map_array(skeleton->maps.slow_records, &object->slow_records))
		return support_fail(-errno, "map the tallies");
	return 0;
}

static void add_member(const struct object *object, enum member_kind kind, pid_t id)
{
	object->skeleton->bss->members[kind][id / 64] |= UINT64_C(1) << id % 64;
}

static int set_cgroup(const struct object *object, const char *path)
{
	autoclose int cgroup = cgroup_open(path);
	uint32_t key = 0;
	int err;

	if (cgroup < 0)
		return fail_context(cgroup, "--cgroup '%s'", path);
	err = bpf_map_update_elem(bpf_map__fd(object->skeleton->maps.counted_cgroup), &key, &cgroup,
				  BPF_ANY);
	return err ? support_fail(err, "set the task filter") : 0;
}

static int set_filters(const struct object *object)
{
	const struct latency_config *config = object->config;

	if (object->settings.in_namespace) {
		int err = support_run(object->skeleton->progs.ptool_pid_ns, NULL, 0);

		if (err)
			return support_fail(err, "set the task filter");
	}
	object->skeleton->bss->tasks_are_skipped = object->kernel.preempts;
	if (config->tasks->scope == TASKS_COMMAND)
		add_member(object, MEMBER_PROCESS, config->tasks->command_pid);
	vec_for_each(pid, &config->tasks->pids)
		add_member(object, MEMBER_PROCESS, *pid);
	vec_for_each(tid, &config->tasks->tids)
		add_member(object, MEMBER_THREAD, *tid);
	return config->tasks->cgroup ? set_cgroup(object, config->tasks->cgroup) : 0;
}

/* An older libbpf would map it once more, after loading. bpftool chooses the size of an entry. */
static void keep_mapping(const struct bpf_object_skeleton *skeleton, const struct bpf_map *map)
{
	for (size_t i = 0; i < (size_t)skeleton->map_cnt; i++) {
		struct bpf_map_skeleton *entry =
			(void *)((char *)skeleton->maps + i * skeleton->map_skel_sz);

		if (*entry->map == map)
			entry->mmaped = NULL;
	}
}

/* A new map is all zeros. libbpf would copy megabytes of zeros into a .bss that it made itself. */
static int make_variables(const struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;
	uint32_t size = bpf_map__value_size(skeleton->maps.bss);
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	autoclose int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "tracker.bss", sizeof(uint32_t), size,
					  1, &options);

	if (fd < 0 || bpf_map__reuse_fd(skeleton->maps.bss, fd) ||
	    mmap(skeleton->bss, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
		    MAP_FAILED)
		return support_fail(-errno, "make the BPF programs' variables");
	keep_mapping(skeleton->skeleton, skeleton->maps.bss);
	return 0;
}

static int open_object(struct object *object, const char *types_path)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types_path);
	int cpus = libbpf_num_possible_cpus(), err;

	if (cpus < 0)
		return support_fail(cpus, "count the CPUs");
	object->settings.cpus = cpus;
	object->kernel = kernel_traits_read();
	err = number_sites(object);
	if (err)
		return err;
	if (deferred_register() == 0)
		object->skeleton = tracker_bpf__open_opts(&options);
	if (!object->skeleton)
		return support_fail(-errno, "open the BPF programs");
	choose_settings(object);
	choose_core_programs(object);
	err = values_choose_settings(object);
	if (err)
		return err;
	object->skeleton->rodata->settings = object->settings;
	memcpy(object->skeleton->rodata->counted_cpus, &object->config->tasks->cpus,
	       sizeof(struct cpuset));
	err = size_maps(object);
	if (err)
		return err;
	return make_variables(object);
}

static int load_object(struct object *object, program_chooser *choose_programs)
{
	PROGRESS_STEP(NULL, "loading the BPF programs");
	scoped(btf_excerpt_close) struct btf_excerpt types = BTF_EXCERPT_NONE;
	int err = btf_excerpt_open(&types);

	if (err)
		return support_fail(err, "open the BPF programs");
	err = open_object(object, types.path);
	if (err)
		return err;
	choose_programs(object);
	err = btf_excerpt_fill(&types, object->skeleton->obj);
	if (!err)
		err = deferred_load_object(object->skeleton->skeleton, &object->deferred);
	return err ? support_fail(err, "load the BPF programs") : 0;
}

int object_attach_tracepoint(struct object *object, const struct bpf_program *program,
			     const char *name)
{
	struct program_target target = { BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP };
	autoclose int fd = -1, link = -1;
	int id;

	if (!bpf_program__autoload(program))
		return 0;
	id = kernel_btf_tracepoint(name);
	if (id < 0)
		return id;
	target.btf_id = id;
	fd = object_load_program(object, program, target);
	if (fd < 0)
		return fd;
	link = bpf_raw_tracepoint_open(NULL, fd);
	if (link < 0)
		return link;
	return vec_push(&object->links, take_fd(&link));
}

static int follow_tasks(struct object *object)
{
	struct tracker_bpf *skeleton = object->skeleton;
	int err = tracker_bpf__attach(skeleton);

	if (!err)
		err = object_attach_tracepoint(object, skeleton->progs.ptool_task_new,
					       "sched_wakeup_new");
	if (!err)
		err = object_attach_tracepoint(object, skeleton->progs.ptool_task_exec,
					       "sched_process_exec");
	if (!err)
		err = object_attach_tracepoint(object, skeleton->progs.ptool_cgroup_rm,
					       "cgroup_rmdir");
	return err ? support_fail(err, "follow the tasks") : 0;
}

int object_load(struct object *object, program_chooser *choose_programs)
{
	int err = load_object(object, choose_programs);

	if (err)
		return err;
	err = map_results(object);
	if (err)
		return err;
	err = values_prepare(object);
	if (err)
		return err;
	err = set_filters(object);
	if (err)
		return err;
	return follow_tasks(object);
}

void object_clear(struct object *object)
{
	vec_for_each(link, &object->links)
		close(*link);
	vec_free(&object->links);
	unmap_array(&object->dense);
	unmap_array(&object->sparse);
	unmap_array(&object->slow_floors);
	unmap_array(&object->slow_records);
	values_clear(object);
	unmap_array(&object->thinned_counts);
	unmap_array(&object->open_calls);
	unmap_array(&object->task_snapshot);
	deferred_clear(&object->deferred);
	tracker_bpf__destroy(take_ptr(object->skeleton));
	vec_free(&object->sites);
}
