/*
 * -e block. Only raw tracepoints and kprobes get the request, and each can be skipped: a raw
 * tracepoint's program while it is interrupted or preempted on that CPU, and a kprobe within
 * another. So a completion is shown to several programs.
 */
#include "util/base/log.h"
#include "util/bpf/probes/pair_links.h"
#include "util/state/tracefs.h"

/* One for a soft interrupt or a task, and one for the hard interrupt that lands in that. */
#define COMPLETION_COPIES 2

/* The kernels that preempt a raw tracepoint's program all have kprobe sessions. */
static bool wants_kprobes(const struct object *object)
{
	return object->kernel.preempts && object->kernel.has_sessions;
}

static void choose_programs(const struct object *object)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	object_want_program(skeleton->progs.ptool_rq_submit);
	object_want_program(skeleton->progs.ptool_rq_merge);
	object_want_program(skeleton->progs.ptool_rq_requeue);
	object_want_program(skeleton->progs.ptool_rq_issue);
	object_want_program(skeleton->progs.ptool_rq_done);
	if (!wants_kprobes(object))
		return;
	object_want_program(skeleton->progs.ptool_rq_start);
	object_want_program(skeleton->progs.ptool_rq_update);
}

static int link_tracepoint(struct pair_link *link, const struct bpf_program *program,
			   const char *event)
{
	int err = pair_link_typed(link, program, event);

	return err ? pair_link_fail(err, event) : 0;
}

/* False if this kernel or user has no such kprobe. The tracepoint then does its work alone. */
static bool link_kprobe(struct pair_link *link, const struct bpf_program *program,
			const char *function)
{
	const struct program_target target = { BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI };
	LIBBPF_OPTS(bpf_link_create_opts, options, .kprobe_multi.syms = &function,
		    .kprobe_multi.cnt = 1);
	struct tracker *tracker = link->tracker;

	if (!wants_kprobes(&tracker->object) || tracefs_check_ftrace_enabled() ||
	    pair_load(link, program, target))
		return false;
	if (tracker_keep(tracker,
			 bpf_link_create(link->program, 0, BPF_TRACE_KPROBE_MULTI, &options)) < 0)
		return false;
	log_verbose("attached kprobe.multi to %s", function);
	return true;
}

static int link_completions(struct pair_link *end)
{
	const struct tracker_bpf *skeleton = end->tracker->object.skeleton;
	int err = 0;

	link_kprobe(end, skeleton->progs.ptool_rq_update, "blk_update_request");
	for (int i = 0; !err && i < COMPLETION_COPIES; i++)
		err = link_tracepoint(end, skeleton->progs.ptool_rq_done,
				      "block:block_rq_complete");
	return err;
}

static int link_submissions(struct pair_link *begin)
{
	const struct tracker_bpf *skeleton = begin->tracker->object.skeleton;
	int err = link_tracepoint(begin, skeleton->progs.ptool_rq_merge, "block:block_rq_merge");

	if (err)
		return err;
	/* That is from Linux 6.5. A request that is not inserted is issued by its submitter. */
	if (pair_link_typed(begin, skeleton->progs.ptool_rq_submit, "block:block_io_start"))
		return link_tracepoint(begin, skeleton->progs.ptool_rq_submit,
				       "block:block_rq_insert");
	if (!wants_kprobes(&begin->tracker->object))
		return 0;
	/* No kprobe has this place. A second copy serves while a task is preempted in the first. */
	return link_tracepoint(begin, skeleton->progs.ptool_rq_submit, "block:block_io_start");
}

static int link_issues(struct pair_link *begin, struct attach_outcome *outcome)
{
	const struct tracker_bpf *skeleton = begin->tracker->object.skeleton;
	int err =
		link_tracepoint(begin, skeleton->progs.ptool_rq_requeue, "block:block_rq_requeue");

	if (err)
		return err;
	if (link_kprobe(begin, skeleton->progs.ptool_rq_start, "blk_mq_start_request")) {
		outcome->needs_ftrace = true;
		return 0;
	}
	return link_tracepoint(begin, skeleton->progs.ptool_rq_issue, "block:block_rq_issue");
}

static int attach_block(struct tracker *tracker, struct attach_outcome *outcome)
{
	const struct site *site = pair_site_of(tracker, PROBE_BLOCK);
	struct pair_link begin = pair_link_of(tracker, site, false);
	struct pair_link end = pair_link_of(tracker, site, true);
	int err = link_completions(&end);

	if (err)
		return err;
	attach_note_engine(outcome, "tracepoint");
	/* Others' requests share the disk, and the kernel writes a command's pages back for it. */
	begin.constants[PAIR_IGNORES_TASKS] = tracker->object.config->tasks->scope != TASKS_LISTED;
	err = begin.constants[PAIR_NEEDS_OWNER] ? link_submissions(&begin) : 0;
	if (err)
		return err;
	err = link_issues(&begin, outcome);
	if (err)
		return err;
	return pair_watch_skips(&begin, &end);
}

const struct call_kind block_kind = { PROBE_BLOCK, choose_programs, attach_block };
