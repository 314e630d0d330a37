/* The pairs of tracepoints that fire in different tasks, so that a thread can't pair them. */
#include "util/pairs/resolve.h"

#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/probe/tracepoints.h"

#define USE_BLOCK "use -e block, or pair the events by a value with --key"

/* Globs with alternatives, as in a shell with extglob. The first row that matches counts. */
static const struct crossing {
	const char *begin;
	const char *end;
	const char *remedy;
} crossings[] = {
	{ "sched:sched_wak@(ing|eup|eup_new)", "sched:sched_switch",
	  "use -e runqueue, or add --key arg.pid,next_pid" },
	{ "sched:sched_switch", "sched:sched_wak@(ing|eup)",
	  "add --key prev_pid,arg.pid, or use -e runqueue for the wait that follows" },
	{ "sched:sched_waking", "sched:sched_wakeup", "add --key arg.pid, or use -e runqueue" },
	{ "*", "block:block_@(rq_complete|rq_error|bio_complete|io_done)", USE_BLOCK },
	{ "block:*", "block:block_rq_issue", USE_BLOCK },
	{ "*", "nvme:nvme_complete_rq", USE_BLOCK },
	{ "*", "scsi:scsi_dispatch_cmd_@(done|timeout)", USE_BLOCK },
	{ "workqueue:workqueue_@(queue|activate)_work", "workqueue:workqueue_execute_*",
	  "add --key work" },
	{ "timer:hrtimer_start", "timer:hrtimer_expire_*", "add --key hrtimer" },
	{ "timer:timer_start", "timer:timer_expire_*", "add --key timer" },
	{ "irq:softirq_raise", "irq:softirq_@(entry|exit)", "pair them by a value with --key" },
	{ "signal:signal_generate", "signal:signal_deliver", "add --key arg.pid,tid" },
	{ "io_uring:io_uring_submit_*", "io_uring:io_uring_complete", "add --key req" },
	{ "sched:sched_process_fork", "sched:sched_process_@(exec|exit)",
	  "add --key child_pid,arg.pid" },
	{ "*", "sched:sched_process_free", "pair them by the task's id with --key" },
};

int crossing_check(const char *begin, const char *end)
{
	/* This asks for the time between an event's hits, whoever they are for. */
	if (strcmp(begin, end) == 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(crossings); i++) {
		const struct crossing *row = &crossings[i];

		if (fnmatch(row->begin, begin, FNM_EXTMATCH) == 0 &&
		    fnmatch(row->end, end, FNM_EXTMATCH) == 0)
			return fail(
				EINVAL,
				"%s can fire in another task than %s, so their thread does not pair them; %s",
				tracepoint_bare_name(end), tracepoint_bare_name(begin),
				row->remedy);
	}
	return 0;
}
