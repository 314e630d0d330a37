#include "util/bpf/latency_object.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/bpf/support.h"
#include "util/sys/tasks.h"

#define DENSE_BYTES_MAX (UINT64_C(32) << 20)
#define SLOWEST_BYTES_MAX (UINT64_C(256) << 20)
#define SPARSE_ENTRIES_MIN 32768
#define SPARSE_ENTRIES_PER_CPU 2048
#define VERIFIER_LOG_SIZE (1 << 22)

_Static_assert(sizeof(((struct latency_bpf *)0)->rodata->counted_cpus) == sizeof(struct cpuset),
	       "the programs and struct cpuset hold the same CPUs");

static const enum grouping groupings[] = {
	[GROUP_NONE] = BY_NOTHING, [GROUP_PID] = BY_PID, [GROUP_TID] = BY_TID,
	[GROUP_COMM] = BY_COMM,	   [GROUP_CPU] = BY_CPU, [GROUP_CGROUP] = BY_CGROUP,
};

static int number_sites(struct latency_object *object)
{
	vec_for_each(probe, &object->config->probes->probes) {
		size_t first = object->sites.count, copies = probe->kernel_sites.count;

		if (probe->kind == PROBE_EVENTS)
			object->settings.pair_site = first;
		for (size_t i = 0; i < MAX(copies, 1); i++) {
			const struct kernel_site *kernel =
				copies ? &probe->kernel_sites.items[i] : NULL;
			struct site site = { probe, kernel,
					     site_cookie(first + i, first,
							 kernel && kernel->split ? copies : 0) };

			if (vec_push(&object->sites, site))
				return -ENOMEM;
		}
	}
	if (object->sites.count > SITES_MAX)
		return fail(E2BIG,
			    "these functions have %zu copies, and BPF times at most %d; name fewer",
			    object->sites.count, SITES_MAX);
	return 0;
}

static bool has_probe(const struct latency_object *object, enum probe_kind kind)
{
	vec_for_each(site, &object->sites) {
		if (site->probe->kind == kind)
			return true;
	}
	return false;
}

static void choose_settings(struct latency_object *object)
{
	const struct latency_config *config = object->config;
	struct latency_settings *settings = &object->settings;
	const struct tasks *tasks = config->tasks;
	uint64_t dense_bytes = object->sites.count * object->cpus * sizeof(struct dense_tally);

	settings->linear = config->linear;
	settings->scope = tasks->scope == TASKS_ALL ? FILTER_ALL_BUT_SELF : FILTER_MEMBERS;
	settings->self = getpid();
	settings->inherit = !tasks->no_inherit;
	settings->has_threads = tasks->tids.count > 0;
	settings->in_namespace = tasks_in_pid_namespace();
	settings->processes_only = settings->scope == FILTER_MEMBERS && !settings->has_threads &&
				   !settings->in_namespace;
	settings->has_cpus = tasks->has_cpus;
	settings->has_cgroup = config->cgroup != NULL;
	settings->grouping = groupings[config->by];
	settings->sparse = config->by != GROUP_NONE ||
			   (object->sites.count > 1 && dense_bytes > DENSE_BYTES_MAX);
	settings->sites = object->sites.count;
	settings->slowest = config->slowest;
	settings->page_shift = __builtin_ctzl(sysconf(_SC_PAGESIZE));
	object->generations = config->intervals || settings->sparse ? 2 : 1;
	object->plain = settings->sites == 1 && !settings->sparse && !settings->linear.rows &&
			!settings->has_cpus && !settings->has_cgroup && !settings->slowest;
}

/* A map that the run does not use has one entry. */
static void size_map(struct bpf_map *map, bool used, uint32_t entries)
{
	bpf_map__set_max_entries(map, used ? entries : 1);
}

static int size_maps(const struct latency_object *object)
{
	const struct latency_settings *settings = &object->settings;
	uint32_t tallies = object->generations * settings->sites;
	uint32_t sparse = MAX(SPARSE_ENTRIES_MIN, SPARSE_ENTRIES_PER_CPU * object->cpus);
	uint64_t slow_bytes =
		(uint64_t)tallies * settings->slowest * object->cpus * sizeof(struct slow_record);
	struct latency_bpf *skeleton = object->skeleton;
	bool user = has_probe(object, PROBE_USER);

	if (slow_bytes > SLOWEST_BYTES_MAX)
		return fail(
			E2BIG,
			"--slowest %u would take more than %s of kernel memory; ask for fewer calls or functions",
			settings->slowest, format_size(SLOWEST_BYTES_MAX).text);
	size_map(skeleton->maps.removed_cgroups, settings->grouping == BY_CGROUP,
		 REMOVED_CGROUPS_MAX);
	size_map(skeleton->maps.dense, !settings->sparse, tallies);
	size_map(skeleton->maps.sparse_0, settings->sparse, sparse);
	size_map(skeleton->maps.sparse_1, settings->sparse, sparse);
	size_map(skeleton->maps.slow_rankings, settings->slowest, tallies);
	size_map(skeleton->maps.slow_records, settings->slowest, tallies * settings->slowest);
	size_map(skeleton->maps.user_frames, user, USER_FRAMES_MAX);
	size_map(skeleton->maps.user_depths, user, USER_FRAMES_MAX);
	return 0;
}

static void choose_programs(const struct latency_object *object)
{
	const struct latency_settings *settings = &object->settings;
	bool kernel = has_probe(object, PROBE_KERNEL), user = has_probe(object, PROBE_USER);
	bool pair = has_probe(object, PROBE_EVENTS);
	bool plain = kernel && object->plain, full = kernel && !object->plain;
	const struct latency_bpf *skeleton = object->skeleton;

#define LOAD_IF(name, wanted) bpf_program__set_autoload(skeleton->progs.name, wanted)
	LOAD_IF(learn_namespace, settings->in_namespace);
	LOAD_IF(on_fork, settings->scope == FILTER_MEMBERS);
	LOAD_IF(on_thread_exec, settings->has_threads);
	LOAD_IF(on_cgroup_removed, settings->grouping == BY_CGROUP);
	LOAD_IF(on_task_freed, kernel || pair);
	LOAD_IF(fentry_plain, plain);
	LOAD_IF(fexit_plain, plain);
	LOAD_IF(kprobe_plain, plain);
	LOAD_IF(kretprobe_plain, plain);
	LOAD_IF(fentry_full, full);
	LOAD_IF(fexit_full, full);
	LOAD_IF(kprobe_full, full);
	LOAD_IF(kretprobe_full, full);
	LOAD_IF(raw_pair_begin, pair);
	LOAD_IF(raw_pair_end, pair);
	LOAD_IF(pair_begin, pair);
	LOAD_IF(pair_end, pair);
	LOAD_IF(user_site, user);
	LOAD_IF(on_user_exit, user);
	LOAD_IF(on_user_exec, user);
	LOAD_IF(on_user_freed, user);
#undef LOAD_IF
	/* It goes with the uprobes. The skeleton leaves alone the programs that name no target. */
	bpf_program__set_autoattach(skeleton->progs.on_user_exit, false);
}

static void add_member(const struct latency_object *object, enum member_kind kind, pid_t id)
{
	object->skeleton->bss->members[kind][id / 64] |= UINT64_C(1) << id % 64;
}

static int set_filters(const struct latency_object *object)
{
	const struct latency_config *config = object->config;
	const struct latency_bpf *skeleton = object->skeleton;
	autoclose int cgroup = config->cgroup ? cgroup_open(config->cgroup) : -1;
	LIBBPF_OPTS(bpf_test_run_opts, once);
	uint32_t key = 0;
	int err = 0;

	if (config->cgroup && cgroup < 0)
		return fail_context(cgroup, "--cgroup '%s'", config->cgroup);
	if (config->cgroup)
		err = bpf_map_update_elem(bpf_map__fd(skeleton->maps.counted_cgroup), &key, &cgroup,
					  BPF_ANY);
	if (!err && object->settings.in_namespace)
		err = bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.learn_namespace),
					     &once);
	if (err)
		return support_fail(err, "set the task filter");
	if (config->tasks->scope == TASKS_COMMAND)
		add_member(object, MEMBER_PROCESS, config->tasks->command_pid);
	vec_for_each(pid, &config->tasks->pids)
		add_member(object, MEMBER_PROCESS, *pid);
	vec_for_each(tid, &config->tasks->tids)
		add_member(object, MEMBER_THREAD, *tid);
	return 0;
}

int latency_object_load(struct latency_object *object)
{
	int err = number_sites(object), cpus = libbpf_num_possible_cpus();

	if (err)
		return err;
	if (cpus < 0)
		return support_fail(cpus, "count the CPUs");
	object->cpus = cpus;
	object->skeleton = latency_bpf__open();
	if (!object->skeleton)
		return support_fail(-errno, "open the BPF programs");
	choose_settings(object);
	choose_programs(object);
	object->skeleton->rodata->settings = object->settings;
	memcpy(object->skeleton->rodata->counted_cpus, &object->config->tasks->cpus,
	       sizeof(struct cpuset));
	err = size_maps(object);
	if (err)
		return err;
	err = latency_bpf__load(object->skeleton);
	if (err)
		return support_fail(err, "load the BPF programs");
	err = set_filters(object);
	if (err)
		return err;
	err = latency_bpf__attach(object->skeleton);
	return err ? support_fail(err, "follow the tasks") : 0;
}

void latency_object_clear(struct latency_object *object)
{
	latency_bpf__destroy(take_ptr(object->skeleton));
	vec_free(&object->sites);
}

static void put_cookie(struct bpf_insn *code, size_t count, uint64_t cookie)
{
	for (size_t i = 0; i + 1 < count; i++) {
		if (code[i].code == (BPF_LD | BPF_IMM | BPF_DW) && !code[i].src_reg &&
		    code[i].imm == (int32_t)COOKIE_PLACEHOLDER) {
			code[i].imm = (int32_t)cookie;
			code[i + 1].imm = (int32_t)(cookie >> 32);
			return;
		}
	}
}

int latency_object_copy(const struct bpf_program *template, enum bpf_prog_type type,
			uint64_t cookie, struct bpf_prog_load_opts *options)
{
	size_t count = bpf_program__insn_cnt(template);
	autofree struct bpf_insn *code = calloc(count, sizeof(*code));
	autofree char *log = log_is_verbose() ? calloc(1, VERIFIER_LOG_SIZE) : NULL;
	int fd;

	if (!code)
		return -ENOMEM;
	memcpy(code, bpf_program__insns(template), count * sizeof(*code));
	put_cookie(code, count, cookie);
	options->log_buf = log;
	options->log_size = log ? VERIFIER_LOG_SIZE : 0;
	fd = bpf_prog_load(type, bpf_program__name(template), "Dual BSD/GPL", code, count, options);
	if (fd < 0 && log)
		fputs(log, stderr);
	return fd;
}
