#include "util/bpf/tracker/links.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "util/sys/sys.h"

void program_pair_close(struct program_pair *programs)
{
	close_fd(&programs->entry);
	close_fd(&programs->exit);
}

int trampoline_load(const struct object *object, const struct bpf_program *entry,
		    const struct bpf_program *exit, struct program_target target,
		    struct program_pair *programs)
{
	autoclose int entry_fd = -1;
	int exit_fd = -1;

	target.type = BPF_PROG_TYPE_TRACING;
	target.attach_type = BPF_TRACE_FENTRY;
	entry_fd = object_load_program(object, entry, target);
	if (entry_fd < 0)
		return entry_fd;
	if (exit) {
		target.attach_type = BPF_TRACE_FEXIT;
		exit_fd = object_load_program(object, exit, target);
		if (exit_fd < 0)
			return exit_fd;
	}
	*programs = (struct program_pair){ take_fd(&entry_fd), exit_fd };
	return 0;
}

static int link_trampoline(int program, enum bpf_attach_type type, const struct site *site)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .tracing.cookie = site->cookie);

	return bpf_link_create(program, 0, type, &options);
}

int trampoline_attach(struct tracker *tracker, const struct site *site,
		      struct program_pair *programs)
{
	bool returns = programs->exit >= 0;
	int entry = tracker_keep(tracker, take_fd(&programs->entry));
	int exit = tracker_keep(tracker, take_fd(&programs->exit));
	struct skip_source skips = { SKIPS_OF_PROGRAM, entry, exit, (int)site_number(site) };
	autoclose int entry_link = -1;
	autoclose int exit_link = -1;

	if (entry < 0 || (returns && exit < 0))
		return -ENOMEM;
	/* The entry goes first, so that no return is seen without it. */
	entry_link = link_trampoline(entry, BPF_TRACE_FENTRY, site);
	if (entry_link < 0)
		return entry_link;
	if (returns) {
		int err = skips_show_to_programs(&tracker->object, site, exit);

		if (err)
			return err;
		exit_link = link_trampoline(exit, BPF_TRACE_FEXIT, site);
		if (exit_link < 0)
			return exit_link;
		skips.kind = SKIPS_OF_TRAMPOLINE;
	}
	/* Only now, since a site that has failed goes to another kind of probe. */
	if (tracker_keep(tracker, take_fd(&entry_link)) < 0)
		return -ENOMEM;
	if (returns && tracker_keep(tracker, take_fd(&exit_link)) < 0)
		return -ENOMEM;
	return skips_add(&tracker->skips, skips);
}

int event_open(uint32_t id)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.size = sizeof(attr),
					.config = id };

	return sys_perf_event_open(&attr, 0, -1, -1);
}

/* The link keeps the event open. The program runs for all tasks, whichever the event counts. */
int link_event(struct tracker *tracker, int program, uint32_t id, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	autoclose int event = event_open(id);

	if (event < 0)
		return event;
	return tracker_keep(tracker, bpf_link_create(program, event, BPF_PERF_EVENT, &options));
}

void site_list_clear(site_list *sites)
{
	vec_free(sites);
}

/* The part of union bpf_attr that makes such a link. libbpf 1.1 knows no sessions. */
struct multi_link_attr {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t link_flags;
	uint32_t flags;
	uint32_t count;
	uint64_t names;
	uint64_t addresses;
	uint64_t cookies;
};

int link_multi(struct tracker *tracker, int program, uint32_t attach_type, uint32_t flags,
	       const site_list *sites)
{
	autofree uint64_t *addresses = calloc(sites->count + 1, sizeof(*addresses));
	autofree uint64_t *cookies = calloc(sites->count + 1, sizeof(*cookies));
	autofree const char **names = calloc(sites->count + 1, sizeof(*names));
	/* Without CAP_SYSLOG, or under kptr_restrict=2, the kernel hides its addresses. */
	bool by_name = sites->count && !sites->items[0]->kernel->address;
	const struct multi_link_attr attr = { .program = program,
					      .attach_type = attach_type,
					      .flags = flags,
					      .count = sites->count,
					      .names = by_name ? (uintptr_t)names : 0,
					      .addresses = by_name ? 0 : (uintptr_t)addresses,
					      .cookies = (uintptr_t)cookies };
	int link;

	if (!addresses || !cookies || !names)
		return -ENOMEM;
	for (size_t i = 0; i < sites->count; i++) {
		addresses[i] = sites->items[i]->kernel->address;
		names[i] = sites->items[i]->kernel->symbol;
		cookies[i] = sites->items[i]->cookie;
	}
	link = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	return link < 0 ? -errno : tracker_keep(tracker, link);
}

int count_multi_skips(struct tracker *tracker, enum skip_kind kind, int program, int link,
		      const site_list *sites)
{
	int site = sites->count == 1 ? (int)site_number(sites->items[0]) : -1;

	if (skips_add(&tracker->skips, (struct skip_source){ kind, program, -1, site }))
		return -ENOMEM;
	return skips_add(&tracker->skips,
			 (struct skip_source){ SKIPS_OF_MULTI_LINK, link, -1, site });
}
