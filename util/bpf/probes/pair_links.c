#include "util/bpf/probes/pair_links.h"

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/needs.h"
#include "util/bpf/tracker/links.h"
#include "util/expr/plan.h"
#include "util/probe/tracepoints.h"
#include "util/state/tracefs.h"

/* Whether a filter, an expression or a slow call's record depends on the task of a keyed call. */
static bool needs_owner(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;

	return object->config->tasks->scope == TASKS_LISTED || settings->has_cpus ||
	       settings->has_cgroup || object->config->plan || settings->slow_records ||
	       object->config->slower_ns;
}

struct pair_link pair_link_of(struct tracker *tracker, const struct site *site, bool at_end)
{
	const struct object *object = &tracker->object;
	const struct probe_set *probes = object->config->probes;
	const struct probe *probe = site_probe(object, site);
	struct pair_link link = { tracker, site, .program = -1 };

	link.constants[PAIR_SITE] = site_number(site);
	link.constants[PAIR_NUMBER] = pair_number(probes, probe);
	link.constants[PAIR_SLOT] = pair_slot(probes, probe);
	link.constants[PAIR_IS_PLAIN] = object->settings.plain;
	link.constants[PAIR_IS_KEYED] = probe_is_keyed(probe);
	link.constants[at_end ? PAIR_ENDS : PAIR_BEGINS] = true;
	link.constants[PAIR_FILLS_SOURCE] = plan_reads_source(object->config->plan, probe, at_end);
	link.constants[PAIR_NEEDS_OWNER] = needs_owner(object);
	return link;
}

const struct site *pair_site_of(const struct tracker *tracker, enum probe_kind kind)
{
	const struct site *site = tracker->object.sites.items;

	while (site_probe(&tracker->object, site)->kind != kind)
		site++;
	return site;
}

int pair_load(struct pair_link *link, const struct bpf_program *program,
	      struct program_target target)
{
	struct tracker *tracker = link->tracker;

	target.probe = site_probe(&tracker->object, link->site);
	target.constants = link->constants;
	target.constant_count = PAIR_CONSTANTS;
	link->program =
		tracker_keep(tracker, object_load_program(&tracker->object, program, target));
	return link->program < 0 ? link->program : 0;
}

static int open_raw(struct pair_link *link, const char *name)
{
	int fd = tracker_keep(link->tracker, bpf_raw_tracepoint_open(name, link->program));

	return fd < 0 ? fd : 0;
}

/* A raw tracepoint builds no record, so it is the cheapest. */
static int link_raw(struct pair_link *link, const struct bpf_program *program, const char *event)
{
	int err;

	link->constants[PAIR_HAS_RECORD] = false;
	err = pair_load(link, program, (struct program_target){ BPF_PROG_TYPE_RAW_TRACEPOINT });
	if (err)
		return err;
	return open_raw(link, tracepoint_bare_name(event));
}

int pair_link_typed(struct pair_link *link, const struct bpf_program *program, const char *event)
{
	int id = kernel_btf_tracepoint(tracepoint_bare_name(event));
	int err;

	if (id < 0)
		return id;
	err = pair_load(link, program,
			(struct program_target){ BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP, id });
	if (err)
		return err;
	return open_raw(link, NULL);
}

/* Through perf a program gets the event's record, and runs with preemption off. */
static int link_recorded(struct pair_link *link, const struct bpf_program *program,
			 const char *event)
{
	autofree char *system = strndup(event, strcspn(event, ":"));
	uint32_t id;
	int err = system ? tracefs_check_access() : -ENOMEM;

	if (err)
		return err;
	err = tracefs_event_id(system, tracepoint_bare_name(event), &id);
	if (err)
		return err;
	link->constants[PAIR_HAS_RECORD] = true;
	err = pair_load(link, program, (struct program_target){ BPF_PROG_TYPE_TRACEPOINT });
	if (err)
		return err;
	err = link_event(link->tracker, link->program, id, 0);
	return err < 0 ? err : 0;
}

int pair_link_fail(int err, const char *event)
{
	return fail(-err, "cannot attach to the event %s: %m; %s", event,
		    link_remedy(err, "-v shows what the kernel said"));
}

/* Newer kernels preempt a raw tracepoint's program, and then skip it. */
int pair_link_event(struct pair_link *link, const struct bpf_program *program, const char *event,
		    bool needs_record)
{
	bool may_be_raw = !needs_record && !link->tracker->object.kernel.preempts;
	int err = may_be_raw ? link_raw(link, program, event) : -ENOENT;

	/* A dynamic event has no raw tracepoint. */
	if (err)
		err = link_recorded(link, program, event);
	if (err)
		return pair_link_fail(err, event);
	log_verbose("attached to the event %s", event);
	return 0;
}

int pair_watch_skips(const struct pair_link *begin, const struct pair_link *end)
{
	struct tracker *tracker = begin->tracker;
	/* A program that picks one system call out of all is skipped for the others too. */
	int site = begin->constants[PAIR_SYSCALL] ? -1 : (int)site_number(begin->site);
	int err = skips_show_to_programs(&tracker->object, end->site, end->program);

	if (err)
		return err;
	return skips_add(&tracker->skips,
			 (struct skip_source){ SKIPS_OF_PROGRAM, begin->program, -1, site });
}
