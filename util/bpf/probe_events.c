/*
 * The two tracepoints of an event pair. A raw tracepoint builds no record, so it is the cheapest,
 * but newer kernels preempt its program and then skip it. Through perf a program runs with
 * preemption off, unless its event is that of a single system call.
 */
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/bpf/links.h"
#include "util/bpf/probes.h"
#include "util/bpf/support.h"
#include "util/state/tracefs.h"

/* The beginning or the end of a pair. */
struct pair_end {
	const char *event; /* SYSTEM:NAME */
	const struct bpf_program *raw;
	const struct bpf_program *recorded;
	const struct bpf_program *one_syscall;
	__s64 *syscall_number; /* for one_syscall */
	/* Once it is attached. */
	int program;
	bool sees_other_events;
};

static int attach_raw(struct tracker *tracker, struct pair_end *end, const char *name)
{
	const struct program_target target = { BPF_PROG_TYPE_RAW_TRACEPOINT };

	end->program =
		tracker_keep(tracker, object_load_program(&tracker->object, end->raw, target));
	if (end->program < 0)
		return end->program;
	return tracker_keep(tracker, bpf_raw_tracepoint_open(name, end->program));
}

static int attach_recorded(struct tracker *tracker, struct pair_end *end,
			   const struct bpf_program *program, uint32_t id)
{
	const struct program_target target = { BPF_PROG_TYPE_TRACEPOINT };

	end->program =
		tracker_keep(tracker, object_load_program(&tracker->object, program, target));
	if (end->program < 0)
		return end->program;
	return link_event(tracker, end->program, id, 0);
}

/* Takes the event of all system calls, and has the program pick out this one by its number. */
static int attach_one_syscall(struct tracker *tracker, struct pair_end *end, const char *name,
			      uint32_t id)
{
	const char *all = text_starts_with(name, "sys_enter_") ? "sys_enter" : "sys_exit";
	autoclose int event = event_open(id);
	int number, err;

	if (event < 0)
		return event;
	number =
		support_run(tracker->object.skeleton->progs.ptool_syscall, &(uint64_t){ event }, 1);
	if (number < 0)
		return number;
	*end->syscall_number = number;
	end->sees_other_events = true;
	err = tracefs_event_id("raw_syscalls", all, &id);
	if (err)
		return err;
	return attach_recorded(tracker, end, end->one_syscall, id);
}

/* A negative errno on failure. */
static int link_end(struct tracker *tracker, struct pair_end *end, const char *system,
		    const char *name)
{
	bool preempts = tracker->object.kernel.preempts;
	bool is_syscall = strcmp(system, "syscalls") == 0;
	uint32_t id;
	int err;

	/* A single system call has no raw tracepoint, and neither has a dynamic event. */
	if (!preempts && !is_syscall && attach_raw(tracker, end, name) >= 0)
		return 0;
	err = tracefs_event_id(system, name, &id);
	if (err)
		return err;
	if (preempts && is_syscall)
		return attach_one_syscall(tracker, end, name, id);
	return attach_recorded(tracker, end, end->recorded, id);
}

static int attach_end(struct tracker *tracker, struct pair_end *end)
{
	const char *colon = strchr(end->event, ':');
	autofree char *system = strndup(end->event, colon - end->event);
	int link = system ? link_end(tracker, end, system, colon + 1) : -ENOMEM;

	if (link < 0)
		return fail(-link, "cannot attach to the event %s: %m; %s", end->event,
			    link_remedy(link, "choose a tracepoint"));
	log_verbose("attached to the event %s", end->event);
	return 0;
}

static int attach_pair(struct tracker *tracker, struct attach_outcome *outcome)
{
	const struct site *site = &tracker->object.sites.items[tracker->object.settings.pair_site];
	const struct probe *probe = site_probe(&tracker->object, site);
	const struct tracker_bpf *skeleton = tracker->object.skeleton;
	struct pair_end begin = { probe->begin_event, skeleton->progs.ptool_raw_begin,
				  skeleton->progs.ptool_begin, skeleton->progs.ptool_sys_begin,
				  &skeleton->bss->pair_begin_syscall };
	struct pair_end end = { probe->end_event, skeleton->progs.ptool_raw_end,
				skeleton->progs.ptool_end, skeleton->progs.ptool_sys_end,
				&skeleton->bss->pair_end_syscall };
	int err, counted_site;

	attach_note_engine(outcome, "tracepoint");
	/* In this order, an event that is paired with itself ends one call and begins the next. */
	err = attach_end(tracker, &end);
	if (err)
		return err;
	err = skips_show_to_programs(&tracker->object, site, end.program);
	if (err)
		return err;
	err = attach_end(tracker, &begin);
	if (err)
		return err;
	counted_site = begin.sees_other_events ? -1 : (int)site_number(site);
	return skips_add(&tracker->skips,
			 (struct skip_source){ SKIPS_OF_PROGRAM, begin.program, -1, counted_site });
}

static void choose_programs(const struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	object_want_program(skeleton->progs.ptool_raw_begin);
	object_want_program(skeleton->progs.ptool_raw_end);
	object_want_program(skeleton->progs.ptool_begin);
	object_want_program(skeleton->progs.ptool_end);
	object_want_program(skeleton->progs.ptool_sys_begin);
	object_want_program(skeleton->progs.ptool_sys_end);
	object_want_program(skeleton->progs.ptool_syscall);
}

const struct call_kind event_pair_kind = { PROBE_EVENTS, choose_programs, attach_pair };
