/* Uprobes, on the entry and on each way out of a user function. */
#include <string.h>

#include "util/base/log.h"
#include "util/bpf/load/support.h"
#include "util/bpf/probes/probes.h"
#include "util/state/tracefs.h"

/* The roles that concern one site. The others concern whichever calls are open. */
#define OWN_ROLES (COOKIE_USER_ENTRY | COOKIE_USER_JUMP | COOKIE_USER_CALL)
#define SHARED_ROLES \
	(COOKIE_USER_RETURN | COOKIE_USER_RESUME | COOKIE_GO_PANIC | COOKIE_GO_SCHEDULER)

static void uprobe_list_clear(uprobe_list *uprobes)
{
	vec_free(uprobes);
}

/* A uprobe for each role. */
static int add_roles(const struct object *object, const struct site *site, int program,
		     uprobe_list *roles)
{
	static const uint64_t cookies[] = {
		[USER_ENTRY] = COOKIE_USER_ENTRY,   [USER_RETURN] = COOKIE_USER_RETURN,
		[USER_JUMP] = COOKIE_USER_JUMP,	    [USER_CALL] = COOKIE_USER_CALL,
		[USER_RESUME] = COOKIE_USER_RESUME, [USER_PANIC] = COOKIE_GO_PANIC,
		[USER_PARK] = COOKIE_GO_PARK,	    [USER_YIELD] = COOKIE_GO_YIELD,
		[USER_READY] = COOKIE_GO_READY,	    [USER_RUN] = COOKIE_GO_RUN,
	};
	const struct probe *probe = site_probe(object, site);
	uint64_t cookie = site->cookie | (probe->is_go ? COOKIE_IN_GO : 0);

	vec_for_each(user_site, &probe->user_sites) {
		const struct uprobe uprobe = { probe->name, user_site->path ?: probe->path,
					       user_site->offset, cookie | cookies[user_site->role],
					       .program = program };

		if ((uprobe.cookie & COOKIE_GO_SCHEDULER) && !object->settings.why)
			continue;
		if (vec_push(roles, uprobe))
			return -ENOMEM;
	}
	return 0;
}

static int by_instruction(const struct uprobe *a, const struct uprobe *b)
{
	int order = strcmp(a->path, b->path);

	if (order)
		return order;
	return COMPARE(a->offset, b->offset);
}

static int by_instruction_and_site(const void *left, const void *right)
{
	const struct uprobe *a = left, *b = right;
	int order = by_instruction(a, b);

	if (order)
		return order;
	return COMPARE((uint16_t)a->cookie, (uint16_t)b->cookie);
}

/*
 * The kernel runs the uprobes of one instruction in no promised order. So a site has just one
 * there, and each of them has all the shared roles. A site that has no others needs none.
 */
static int merge_instruction(const struct uprobe *first, const struct uprobe *end,
			     uprobe_list *uprobes)
{
	struct uprobe *merged = NULL;
	uint64_t shared = 0;

	for (const struct uprobe *role = first; role < end; role++)
		shared |= role->cookie & SHARED_ROLES;
	for (const struct uprobe *role = first; role < end; role++) {
		if (!(role->cookie & OWN_ROLES))
			continue;
		if (!merged || by_instruction_and_site(merged, role)) {
			merged = vec_add(uprobes);
			if (!merged)
				return -ENOMEM;
			*merged = *role;
		}
		merged->cookie |= role->cookie | shared;
	}
	if (merged)
		return 0;
	if (vec_push(uprobes, *first))
		return -ENOMEM;
	uprobes->items[uprobes->count - 1].cookie |= shared;
	return 0;
}

static int merge_roles(uprobe_list *roles, uprobe_list *uprobes)
{
	vec_sort(roles, by_instruction_and_site);
	for (size_t first = 0, end = 0; first < roles->count; first = end) {
		while (end < roles->count &&
		       !by_instruction(&roles->items[first], &roles->items[end]))
			end++;
		if (merge_instruction(&roles->items[first], &roles->items[end], uprobes))
			return -ENOMEM;
	}
	return 0;
}

static void probe_exits(struct tracker *tracker)
{
	const struct bpf_program *program = tracker->object.skeleton->progs.ptool_user_exit;

	/* A kprobe that comes and goes while ftrace is off breaks ftrace until a reboot. */
	if (tracefs_check_ftrace_enabled() ||
	    tracker_keep_link(tracker, bpf_program__attach(program)))
		log_verbose(
			"no kprobes: a thread's last call counts as unfinished if an exception left it");
}

static int attach_user_functions(struct tracker *tracker, struct attach_outcome *outcome)
{
	const struct object *object = &tracker->object;
	struct program_target target = uprobes_target(&tracker->uprobes, object);
	scoped(uprobe_list_clear) uprobe_list roles = {};
	int program;

	target.kind = PROBE_USER;
	program = tracker_keep(
		tracker, object_load_program(object, object->skeleton->progs.ptool_uprobe, target));
	if (program < 0)
		return support_fail(program, "load the BPF program for user functions");
	attach_note_engine(outcome, "uprobe");
	vec_for_each(site, &object->sites) {
		const struct probe *probe = site_probe(object, site);

		if (probe->kind == PROBE_USER && add_roles(object, site, program, &roles))
			return -ENOMEM;
	}
	probe_exits(tracker);
	return merge_roles(&roles, &tracker->uprobes.list);
}

static bool times_go(const struct probe_set *probes)
{
	vec_for_each(probe, &probes->probes) {
		if (probe->is_go)
			return true;
	}
	return false;
}

static void choose_programs(const struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	skeleton->rodata->user_settings = (struct user_settings){
		.has_go = times_go(object->config->probes),
		.emulates_returns = uprobes_can_set_registers(),
	};
	bpf_map__set_max_entries(skeleton->maps.roaming_calls, ROAMING_CALLS_MAX);
	bpf_map__set_max_entries(skeleton->maps.roaming_processes, ROAMING_PROCESSES_MAX);
	object_want_program(skeleton->progs.ptool_uprobe);
	object_want_program(skeleton->progs.ptool_user_free);
	object_want_program(skeleton->progs.ptool_user_sweep);
	object_want_program(skeleton->progs.ptool_user_exit);
	if (bpf_program__autoload(skeleton->progs.ptool_open_calls))
		object_want_program(skeleton->progs.ptool_user_open);
	/* It goes with the uprobes. The skeleton leaves alone the programs that name no target. */
	bpf_program__set_autoattach(skeleton->progs.ptool_user_exit, false);
}

const struct call_kind user_function_kind = { PROBE_USER, choose_programs, attach_user_functions };
