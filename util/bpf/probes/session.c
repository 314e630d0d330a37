/*
 * Kprobe sessions: one program for a call's entry and return, which runs with preemption off. One
 * link serves any number of functions, and open calls take no room but on their task's return
 * stack.
 */
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/probes/probes.h"
#include "util/bpf/tracker/links.h"

/* The kernel counts skips by program. Up to this many sites get one each, to tell theirs apart. */
#define OWN_PROGRAMS_MAX 8

/*
 * Gives one link to the hooks from first up to end that are not attached yet. It takes only the
 * functions that probes call themselves if in_trampolines is set, and else only the others.
 */
static int attach_together(struct tracker *tracker, struct hook *first, const struct hook *end,
			   bool in_trampolines)
{
	const struct program_target target = { BPF_PROG_TYPE_KPROBE, ATTACH_KPROBE_SESSION };
	const struct object *object = &tracker->object;
	scoped(site_list_clear) site_list sites = {};
	int program, link;

	for (const struct hook *hook = first; hook < end; hook++) {
		if (!hook->attached && hook->site->kernel->in_trampolines == in_trampolines &&
		    vec_push(&sites, hook->site))
			return -ENOMEM;
	}
	if (!sites.count)
		return 0;
	program = tracker_keep(
		tracker, object_load_program(object, FUNCTION_PROGRAM(object, session), target));
	link = program < 0 ? program
			   : link_multi(tracker, program, ATTACH_KPROBE_SESSION, 0, &sites);
	for (struct hook *hook = first; hook < end; hook++) {
		if (hook->attached || hook->site->kernel->in_trampolines != in_trampolines)
			continue;
		hook->attached = link >= 0;
		hook->error = link < 0 ? link : 0;
		hook->probe = KERNEL_PROBE_SESSION;
	}
	/* What a probe calls itself is skipped each time, and those are not the task's calls. */
	if (link < 0 || in_trampolines)
		return 0;
	return count_multi_skips(tracker, SKIPS_OF_SESSION, program, link, &sites);
}

int probe_sessions(struct tracker *tracker, hook_list *hooks)
{
	struct hook *end = hooks->items + hooks->count;

	if (hooks->count <= OWN_PROGRAMS_MAX && skips_are_attributable(&tracker->object)) {
		vec_for_each(hook, hooks) {
			if (attach_together(tracker, hook, hook + 1, false))
				return -ENOMEM;
		}
	} else if (attach_together(tracker, hooks->items, end, false)) {
		return -ENOMEM;
	}
	return attach_together(tracker, hooks->items, end, true);
}
