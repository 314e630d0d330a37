/* Uprobes, on the entry and on each way out of a user function. */
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/links.h"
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
int probe_user_function(struct tracker *tracker, const struct site *site)
{
	const struct bpf_program *program = tracker->object.skeleton->progs.ptool_uprobe;
	const struct probe *probe = site_probe(&tracker->object, site);

	vec_for_each(place, &probe->user_sites) {
		uint64_t roles = roles_at(probe, place);
		LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = site->cookie | roles);
		struct bpf_link *link;
		int err;

		if (!roles)
			continue;
		link = bpf_program__attach_uprobe_opts(program, -1, file_of(probe, place),
						       place->offset, &options);
		err = tracker_keep_link(tracker, link);
		if (err)
			return fail(
				-err, "cannot attach a uprobe to %s: %m; %s", probe->name,
				link_remedy(
					err,
					"the kernel needs CONFIG_UPROBE_EVENTS, and -v shows libbpf's log"));
	}
	log_verbose("attached %zu uprobes to %s", probe->user_sites.count, probe->name);
	return 0;
}

void probe_user_exits(struct tracker *tracker)
{
	const struct bpf_program *program = tracker->object.skeleton->progs.ptool_user_exit;

	/* A kprobe that comes and goes while ftrace is switched off breaks ftrace until a reboot.
	 */
	if (tracefs_check_ftrace_enabled() ||
	    tracker_keep_link(tracker, bpf_program__attach(program)))
		log_verbose(
			"no kprobes: a thread's last call counts as unfinished if an exception left it");
}
