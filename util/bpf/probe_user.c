/* Uprobes, on the entry and on each way out of a user function. */
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/probes.h"
#include "util/state/tracefs.h"

static const char *file_of(const struct probe *probe, const struct user_site *site)
{
	return site->path ?: probe->path;
}

/* The roles of all the sites at this one's instruction; 0 unless it is the first of them. */
static uint64_t roles_at(const struct probe *probe, const struct user_site *place)
{
	static const uint64_t cookies[] = {
		[USER_ENTRY] = COOKIE_USER_ENTRY,   [USER_RETURN] = COOKIE_USER_RETURN,
		[USER_JUMP] = COOKIE_USER_JUMP,	    [USER_CALL] = COOKIE_USER_CALL,
		[USER_RESUME] = COOKIE_USER_RESUME,
	};
	uint64_t roles = 0;

	vec_for_each(site, &probe->user_sites) {
		if (site->offset != place->offset ||
		    strcmp(file_of(probe, site), file_of(probe, place)) != 0)
			continue;
		if (site < place)
			return 0;
		roles |= cookies[site->role];
	}
	return roles;
}

/* One probe per instruction, since the kernel runs two in no promised order. */
static int add_uprobes(const struct probe *probe, const struct site *site, uprobe_list *uprobes)
{
	vec_for_each(place, &probe->user_sites) {
		uint64_t roles = roles_at(probe, place);
		const struct uprobe uprobe = { probe->name, file_of(probe, place), place->offset,
					       site->cookie | roles };

		if (roles && vec_push(uprobes, uprobe))
			return -ENOMEM;
	}
	log_verbose("attaching %zu uprobes to %s", probe->user_sites.count, probe->name);
	return 0;
}

static void uprobe_list_clear(uprobe_list *uprobes)
{
	vec_free(uprobes);
}

static void probe_exits(struct tracker *tracker)
{
	const struct bpf_program *program = tracker->object.skeleton->progs.ptool_user_exit;

	/*
	 * A kprobe that comes and goes while ftrace is switched off breaks ftrace until a reboot.
	 */
	if (tracefs_check_ftrace_enabled() ||
	    tracker_keep_link(tracker, bpf_program__attach(program)))
		log_verbose(
			"no kprobes: a thread's last call counts as unfinished if an exception left it");
}

static int attach_user_functions(struct tracker *tracker, struct attach_outcome *outcome)
{
	scoped(uprobe_list_clear) uprobe_list uprobes = {};
	int err;

	attach_note_engine(outcome, "uprobe");
	vec_for_each(site, &tracker->object.sites) {
		const struct probe *probe = site_probe(&tracker->object, site);

		if (probe->kind == PROBE_USER && add_uprobes(probe, site, &uprobes))
			return -ENOMEM;
	}
	err = keeper_create(&tracker->object, &uprobes, &tracker->keeper);
	if (err)
		return err;
	probe_exits(tracker);
	return 0;
}

static void choose_programs(const struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	object_want_program(skeleton->progs.ptool_uprobe);
	object_want_program(skeleton->progs.ptool_user_exit);
	/* It goes with the uprobes. The skeleton leaves alone the programs that name no target. */
	bpf_program__set_autoattach(skeleton->progs.ptool_user_exit, false);
}

const struct call_kind user_function_kind = { PROBE_USER, choose_programs, attach_user_functions };
