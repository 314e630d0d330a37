/* The two events of a pair: tracepoints or USDT probes. */
#include "util/base/text.h"
#include "util/bpf/load/support.h"
#include "util/bpf/probes/pair_links.h"
#include "util/bpf/tracker/links.h"
#include "util/probe/tracepoints.h"
#include "util/state/tracefs.h"

/* A negative errno on failure. */
static int number_of_syscall(const struct object *object, const char *name)
{
	autoclose int event = -1;
	uint32_t id;
	int err = tracefs_event_id("syscalls", name, &id);

	if (err)
		return err;
	event = event_open(id);
	if (event < 0)
		return event;
	return support_run(object->skeleton->progs.ptool_syscall, &(uint64_t){ event }, 1);
}

/*
 * The program of a single system call's event can be preempted even through perf. So this takes
 * the event of all system calls, whose record is laid out alike, and picks out the one.
 */
static int link_one_syscall(struct pair_link *link, const char *event)
{
	const struct object *object = &link->tracker->object;
	const char *name = tracepoint_bare_name(event);
	bool enters = text_starts_with(name, "sys_enter_");
	int number = number_of_syscall(object, name);

	if (number < 0)
		return pair_link_fail(number, event);
	link->constants[PAIR_SYSCALL] = number + 1;
	return pair_link_event(link, object->skeleton->progs.ptool_event,
			       enters ? "raw_syscalls:sys_enter" : "raw_syscalls:sys_exit", true);
}

static int link_tracepoint(struct pair_link *link, const char *event)
{
	const struct object *object = &link->tracker->object;
	bool is_syscall = text_starts_with(event, "syscalls:");

	if (is_syscall && object->kernel.preempts)
		return link_one_syscall(link, event);
	return pair_link_event(link, object->skeleton->progs.ptool_event, event,
			       is_syscall || link->constants[PAIR_FILLS_SOURCE]);
}

/* The keeper attaches the uprobes later. locations counts those of the run so far. */
static int link_usdt(struct pair_link *link, const struct pair_event *event, uint32_t *locations)
{
	struct tracker *tracker = link->tracker;
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	int err;

	link->constants[PAIR_ARGUMENTS] = pair_event_arguments(event);
	err = pair_load(link, skeleton->progs.ptool_usdt,
			uprobes_target(&tracker->uprobes, &tracker->object));
	if (err)
		return support_fail(err, "load the BPF program for USDT probes");
	vec_for_each(location, &event->locations) {
		const struct uprobe uprobe = { .function = event->name,
					       .path = location->path,
					       .offset = location->offset,
					       .cookie = *locations + 1,
					       .semaphore_offset = location->semaphore_offset,
					       .program = link->program };

		err = bpf_map_update_elem(bpf_map__fd(skeleton->maps.usdt_locations), locations,
					  &location->arguments, BPF_ANY);
		if (err)
			return support_fail(err, "describe the arguments of a USDT probe");
		if (vec_push(&tracker->uprobes.list, uprobe))
			return -ENOMEM;
		++*locations;
	}
	return 0;
}

static int link_end(struct pair_link *link, const struct pair_event *event,
		    uint32_t *usdt_locations)
{
	if (pair_event_is_usdt(event))
		return link_usdt(link, event, usdt_locations);
	return link_tracepoint(link, event->name);
}

static bool is_same_event(const struct pair_event *a, const struct pair_event *b)
{
	if (!pair_event_is_usdt(a) || !pair_event_is_usdt(b))
		return strcmp(a->name, b->name) == 0;
	return strcmp(a->locations.items->path, b->locations.items->path) == 0 &&
	       a->locations.items->offset == b->locations.items->offset;
}

static int attach_pair(struct tracker *tracker, const struct site *site, uint32_t *usdt_locations)
{
	const struct probe *probe = site_probe(&tracker->object, site);
	struct pair_link begin = pair_link_of(tracker, site, false);
	struct pair_link end = pair_link_of(tracker, site, true);
	bool is_one_event = is_same_event(&probe->begin, &probe->end);
	int err;

	/* One program ends a call and begins the next, since two would run in any order. */
	if (is_one_event) {
		end.constants[PAIR_BEGINS] = true;
		end.constants[PAIR_FILLS_SOURCE] |= begin.constants[PAIR_FILLS_SOURCE];
	}
	err = link_end(&end, &probe->end, usdt_locations);
	if (err)
		return err;
	if (is_one_event)
		return pair_watch_skips(&end, &end);
	err = link_end(&begin, &probe->begin, usdt_locations);
	if (err)
		return err;
	return pair_watch_skips(&begin, &end);
}

static int attach_pairs(struct tracker *tracker, struct attach_outcome *outcome)
{
	uint32_t usdt_locations = 0;

	vec_for_each(site, &tracker->object.sites) {
		const struct probe *probe = site_probe(&tracker->object, site);
		int err;

		if (probe->kind != PROBE_EVENTS)
			continue;
		attach_note_engine(outcome,
				   pair_event_is_usdt(&probe->begin) ? "uprobe" : "tracepoint");
		attach_note_engine(outcome,
				   pair_event_is_usdt(&probe->end) ? "uprobe" : "tracepoint");
		err = attach_pair(tracker, site, &usdt_locations);
		if (err)
			return err;
	}
	return 0;
}

static void choose_for_event(const struct object *object, const struct pair_event *event)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	object_want_program(pair_event_is_usdt(event) ? skeleton->progs.ptool_usdt
						      : skeleton->progs.ptool_event);
	if (object->kernel.preempts && text_starts_with(event->name, "syscalls:"))
		object_want_program(skeleton->progs.ptool_syscall);
}

static void choose_programs(const struct object *object)
{
	vec_for_each(probe, &object->config->probes->probes) {
		if (probe->kind != PROBE_EVENTS)
			continue;
		choose_for_event(object, &probe->begin);
		choose_for_event(object, &probe->end);
	}
}

const struct call_kind event_pair_kind = { PROBE_EVENTS, choose_programs, attach_pairs };
