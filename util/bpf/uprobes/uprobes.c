#include "util/bpf/uprobes/uprobes.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/base/text.h"
#include "util/bpf/load/support.h"
#include "util/bpf/uprobes/links.h"
#include "util/sys/sys.h"

/* Room in the map of cookies for USDT probes. Unused room costs next to nothing. */
#define OTHER_UPROBES_MAX 16384

/* At each hit the kernel searches the tasks that have the event, so it suits only so many. */
#define FOLLOWED_TASKS_MAX 64

/* Of uprobes that each need a trace event of their own, and so their own wait at the end. */
#define OWN_EVENTS_MAX 32

void uprobes_configure(const struct object *object)
{
	const struct probe_set *probes = object->config->probes;
	uint32_t count = OTHER_UPROBES_MAX;

	if (!probes->files.count)
		return;
	vec_for_each(probe, &probes->probes)
		count += probe->user_sites.count;
	bpf_map__set_max_entries(object->skeleton->maps.page_cookies, UPROBE_PAGE_SIZE);
	bpf_map__set_max_entries(object->skeleton->maps.file_cookies, count);
	if (!object->settings.all_tasks)
		object_want_program(object->skeleton->progs.ptool_uprobe_exec);
}

/* Loads a program that returns 0 after one instruction of the caller's choice. */
static int load_trial(struct bpf_insn first, uint32_t attach_type)
{
	const struct bpf_insn code[] = { first,
					 { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, TRACKER_PROGRAM_PREFIX "trial", "Dual BSD/GPL",
			     code, ARRAY_SIZE(code), &options);
}

bool uprobes_can_set_registers(void)
{
	const struct bpf_insn store = { .code = BPF_STX | BPF_MEM | BPF_DW,
					.dst_reg = BPF_REG_1,
					.src_reg = BPF_REG_1 };
	autoclose int program = load_trial(store, 0);

	return program >= 0;
}

/* A kernel that has such links gets as far as seeing that the path is a folder. */
static bool has_multi_links(void)
{
	const struct bpf_insn nothing = { .code = BPF_ALU64 | BPF_MOV | BPF_K };
	autoclose int program = load_trial(nothing, ATTACH_UPROBE_MULTI);
	const struct uprobe folder = { .path = "/", .program = program };

	return program >= 0 && uprobe_link_multi(&(struct uprobe_batch){ &folder, 1 }) == -EBADF;
}

static bool watches_few_tasks(const struct tasks *tasks)
{
	size_t listed = tasks->pids.count + tasks->tids.count;

	return tasks->scope == TASKS_COMMAND || (listed && listed <= FOLLOWED_TASKS_MAX);
}

/*
 * When someone deletes an open trace event by name, older kernels free all its uprobes but the last
 * while they are in use, and crash. Trying it is no way to find out, so this goes by the version.
 */
static bool can_share_events(void)
{
	struct utsname system;

	return uname(&system) == 0 && strverscmp(system.release, "7.3") >= 0;
}

static size_t count_runtime_sites(const struct probe *probe)
{
	size_t count = 0;

	vec_for_each(site, &probe->user_sites)
		count += site->role >= USER_PANIC;
	return count;
}

/* Every function of a Go program lists the same sites in its runtime, which get one uprobe each. */
static bool events_are_quick(const struct probe_set *probes)
{
	size_t own = 0, shared = 0;

	vec_for_each(probe, &probes->probes) {
		size_t in_runtime = count_runtime_sites(probe);

		shared = MAX(shared, in_runtime);
		own += probe->user_sites.count - in_runtime;
		own += probe->begin.locations.count + probe->end.locations.count;
	}
	return own + shared <= OWN_EVENTS_MAX || can_share_events();
}

static bool is_set_id(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID));
}

/* The kernel takes inherited events from a process that gets other ids by running a program. */
static bool expects_set_id_program(const struct latency_config *config)
{
	const struct tasks *tasks = config->tasks;
	autofree char *program = NULL;

	vec_for_each(file, &config->probes->files) {
		if (is_set_id(file->path))
			return true;
	}
	return tasks->scope == TASKS_COMMAND && program_find(tasks->command[0], &program) == 0 &&
	       is_set_id(program);
}

static bool suits_inherited_events(const struct latency_config *config)
{
	return watches_few_tasks(config->tasks) && events_are_quick(config->probes) &&
	       !expects_set_id_program(config);
}

static enum uprobe_method choose_method(struct uprobes *uprobes, const struct object *object)
{
	if (suits_inherited_events(object->config) && uprobe_events_follow_tasks() &&
	    tasks_check_proc() == 0 && state_open(&uprobes->state) == 0)
		return UPROBES_IN_TASKS;
	return has_multi_links() ? UPROBES_MULTI : UPROBES_SINGLY;
}

struct program_target uprobes_target(struct uprobes *uprobes, const struct object *object)
{
	struct program_target target = { BPF_PROG_TYPE_KPROBE };

	if (uprobes->method == UPROBES_UNDECIDED)
		uprobes->method = choose_method(uprobes, object);
	if (uprobes->method == UPROBES_MULTI)
		target.attach_type = ATTACH_UPROBE_MULTI;
	return target;
}

static int by_batch(const struct uprobe *a, const struct uprobe *b)
{
	int order = strcmp(a->path, b->path);

	if (order)
		return order;
	if (a->program != b->program)
		return COMPARE(a->program, b->program);
	return COMPARE(a->rank, b->rank);
}

static int by_location(const void *left, const void *right)
{
	const struct uprobe *a = left, *b = right;
	int order = by_batch(a, b);

	if (order)
		return order;
	return COMPARE(a->offset, b->offset);
}

/* A trace event can have only one uprobe at a place, so a second one goes to another batch. */
static void rank_uprobes(uprobe_list *list)
{
	const struct uprobe *first = list->items;

	vec_for_each(uprobe, list) {
		if (by_location(first, uprobe))
			first = uprobe;
		uprobe->rank = uprobe - first;
	}
	vec_sort(list, by_location);
}

static int form_batches(struct uprobes *uprobes)
{
	bool can_share = uprobes->state ? can_share_events() : uprobes->method == UPROBES_MULTI;
	struct uprobe_batch *batch = NULL;

	vec_sort(&uprobes->list, by_location);
	if (uprobes->state)
		rank_uprobes(&uprobes->list);
	vec_for_each(uprobe, &uprobes->list) {
		if (!batch || by_batch(batch->first, uprobe) || !can_share) {
			batch = vec_add(&uprobes->batches);
			if (!batch)
				return -ENOMEM;
			batch->first = uprobe;
			batch->cookie = COOKIE_OF_BATCH | uprobes->batches.count;
		}
		batch->count++;
	}
	return 0;
}

static int define_event(struct uprobes *uprobes, struct uprobe_batch *batch,
			struct progress *progress)
{
	struct dynamic_event event = {};

	for (const struct uprobe *one = batch->first; one < batch->first + batch->count; one++) {
		autofree char *target = text_format("%s:%#" PRIx64 "(%#" PRIx64 ")", one->path,
						    one->offset, one->semaphore_offset);
		int err;

		if (!target)
			return fail_nomem();
		progress->done++;
		if (one == batch->first)
			err = state_add_event(uprobes->state, "p", target, &event);
		else
			err = state_extend_event(uprobes->state, "p", target, &event);
		if (err)
			return uprobe_link_failure(err, one);
	}
	batch->event = event.id;
	return 0;
}

static int define_events(struct uprobes *uprobes)
{
	struct progress progress = { .total = uprobes->list.count };
	PROGRESS_STEP(&progress, "defining uprobes");

	vec_for_each(batch, &uprobes->batches) {
		int err = define_event(uprobes, batch, &progress);

		if (err)
			return err;
	}
	return 0;
}

static int store_cookie(const struct object *object, const struct uprobe_batch *batch,
			const struct uprobe *uprobe, bool alone_in_page)
{
	const struct tracker_bpf *skeleton = object->skeleton;
	uint64_t key = file_cookie_key(batch->cookie, uprobe->offset);
	uint32_t page_offset = uprobe->offset % UPROBE_PAGE_SIZE;

	if (alone_in_page)
		return bpf_map_update_elem(bpf_map__fd(skeleton->maps.page_cookies), &page_offset,
					   &uprobe->cookie, BPF_ANY);
	return bpf_map_update_elem(bpf_map__fd(skeleton->maps.file_cookies), &key, &uprobe->cookie,
				   BPF_ANY);
}

static int store_cookies(const struct uprobes *uprobes, const struct object *object)
{
	uint32_t sharers[UPROBE_PAGE_SIZE] = {};

	vec_for_each(uprobe, &uprobes->list)
		sharers[uprobe->offset % UPROBE_PAGE_SIZE]++;
	vec_for_each(batch, &uprobes->batches) {
		for (size_t i = 0; i < batch->count; i++) {
			const struct uprobe *uprobe = &batch->first[i];
			bool alone = sharers[uprobe->offset % UPROBE_PAGE_SIZE] == 1;
			int err = store_cookie(object, batch, uprobe, alone);

			if (err)
				return support_fail(err, "tell the BPF programs of their uprobes");
		}
	}
	return 0;
}

int uprobes_prepare(struct uprobes *uprobes, const struct object *object)
{
	static const char *const methods[] = {
		[UPROBES_IN_TASKS] = "as trace events, in the watched processes only",
		[UPROBES_MULTI] = "with uprobe.multi, in all processes",
		[UPROBES_SINGLY] = "one by one, in all processes",
	};
	int err = form_batches(uprobes);

	if (err)
		return err;
	log_verbose("attaching %zu uprobes %s; links: %zu", uprobes->list.count,
		    methods[uprobes->method], uprobes->batches.count);
	if (!uprobes->state)
		return 0;
	err = define_events(uprobes);
	if (err)
		return err;
	return store_cookies(uprobes, object);
}

void uprobes_attached(const struct uprobes *uprobes, const struct object *object)
{
	object->skeleton->bss->uprobes_are_inherited = uprobes->method == UPROBES_IN_TASKS;
}

void uprobes_note_unfollowed(const struct object *object)
{
	uint32_t pid = object->skeleton->bss->unfollowed_pid;

	if (pid)
		log_note(
			"process %" PRIu32
			" ran a set-user-ID or set-group-ID program, and the kernel took ptool's uprobes from it; -a or --cgroup counts its calls",
			pid);
}

void uprobes_clear(struct uprobes *uprobes)
{
	state_close(take_ptr(uprobes->state));
	vec_free(&uprobes->batches);
	vec_free(&uprobes->list);
}
