/* Kernel functions: each gets the cheapest probe that loses none of its calls. */
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/load/support.h"
#include "util/bpf/probes/probes.h"
#include "util/bpf/tracker/links.h"
#include "util/state/switches.h"
#include "util/state/tracefs.h"

static int refuse_hook(const struct object *object, const struct hook *hook)
{
	const char *name = hook->site->kernel->symbol;

	if (object->config->attach == ATTACH_FENTRY)
		return fail(
			-hook->error,
			"cannot attach fentry to %s: %m; without --attach fentry, ptool tries a kprobe too",
			name);
	return fail(-hook->error, "cannot attach a kprobe to %s: %m; %s", name,
		    link_remedy(hook->error, "try it without BPF, or time its caller"));
}

/* A function is shown with all its copies or not at all. */
static int settle_hooks(const struct object *object, const hook_list *hooks,
			struct attach_outcome *outcome)
{
	const struct hook *refused = NULL;

	vec_for_each(hook, hooks) {
		if (hook->attached)
			continue;
		if (!site_probe(object, hook->site)->from_glob)
			return refuse_hook(object, hook);
		refused = hook;
		outcome->errors[hook->site->probe] = hook->error;
	}
	vec_for_each(hook, hooks) {
		if (outcome->errors[hook->site->probe])
			continue;
		attach_note_engine(outcome,
				   hook->probe == KERNEL_PROBE_FENTRY ? "fentry" : "kprobe");
		log_verbose("attached %s to %s", kernel_probe_name(hook->probe),
			    hook->site->kernel->symbol);
	}
	return refused && !outcome->engine ? refuse_hook(object, refused) : 0;
}

/* Unlike the other probes, kprobes are made in tracefs, and have a switch of their own. */
static int check_kprobes(void)
{
	int err = state_check();

	if (err)
		return err;
	return switches_check_kprobes_enabled();
}

enum kernel_probe probe_kernel_default(const struct kernel_traits *kernel, const char **reason)
{
	enum kernel_probe probe = kernel_default_probe(kernel);

	*reason = kernel_default_reason(kernel);
	if (probe != KERNEL_PROBE_KPROBE || check_kprobes() == 0)
		return probe;
	*reason =
		"kprobes cannot be used here; if the kernel preempts and skips fentry, those calls are counted";
	return KERNEL_PROBE_FENTRY;
}

/* Why these functions get kprobes on a kernel that would lose nothing on fentry; or NULL. */
static const char *reason_against_fentry(const struct tracker *tracker, const hook_list *hooks)
{
	vec_for_each(hook, hooks) {
		if (hook->site->kernel->in_trampolines)
			return "fentry itself calls one of the functions";
	}
	if (hooks->count < WIDE_MIN)
		return NULL;
	if (tracker->object.kernel.has_sessions ||
	    (check_kprobes() == 0 && probe_kprobes_suit_many(tracker, hooks->count)))
		return "fentry is slow to attach to so many functions";
	return NULL;
}

static enum kernel_probe choose_probe(const struct tracker *tracker, const hook_list *hooks)
{
	const struct kernel_traits *kernel = &tracker->object.kernel;
	enum kernel_probe kprobe =
		kernel->has_sessions ? KERNEL_PROBE_SESSION : KERNEL_PROBE_KPROBE;
	const char *reason = NULL, *default_reason;
	enum kernel_probe probe;

	if (tracker->object.config->attach != ATTACH_ANY)
		return tracker->object.config->attach == ATTACH_FENTRY ? KERNEL_PROBE_FENTRY
								       : kprobe;
	probe = probe_kernel_default(kernel, &default_reason);
	if (probe == KERNEL_PROBE_FENTRY)
		reason = reason_against_fentry(tracker, hooks);
	if (reason)
		probe = kprobe;
	log_verbose("probe for kernel functions: %s, since %s", kernel_probe_name(probe),
		    reason ?: default_reason);
	return probe;
}

/* Without kprobes the run goes on if it has some function, and all that were named in full. */
static int attach_rest_as_kprobes(struct tracker *tracker, hook_list *hooks)
{
	size_t pending = 0;
	bool named = false;
	int err;

	vec_for_each(hook, hooks) {
		pending += !hook->attached;
		named |= !hook->attached && !site_probe(&tracker->object, hook->site)->from_glob;
	}
	if (!pending)
		return 0;
	err = check_kprobes();
	if (!err)
		return probe_kprobes(tracker, hooks);
	if (named || pending == hooks->count)
		return fail_context(err, "cannot attach a kprobe");
	log_verbose("no kprobes: %s", error_message());
	return 0;
}

/* What one probe refuses goes to the next, unless --attach forbids that. */
static int attach_hooks(struct tracker *tracker, hook_list *hooks)
{
	int err;

	if (choose_probe(tracker, hooks) == KERNEL_PROBE_FENTRY) {
		err = probe_fentry(tracker, hooks);
		if (err || tracker->object.config->attach == ATTACH_FENTRY)
			return err;
	}
	if (tracker->object.kernel.has_sessions) {
		err = probe_sessions(tracker, hooks);
		if (err)
			return err;
	}
	return attach_rest_as_kprobes(tracker, hooks);
}

static void hook_list_clear(hook_list *hooks)
{
	vec_free(hooks);
}

static int attach_kernel_functions(struct tracker *tracker, struct attach_outcome *outcome)
{
	scoped(hook_list_clear) hook_list hooks = {};
	int err;

	vec_for_each(site, &tracker->object.sites) {
		if (site->kernel && vec_push(&hooks, (struct hook){ site }))
			return -ENOMEM;
	}
	err = tracefs_check_ftrace_enabled();
	if (err)
		return err;
	err = attach_hooks(tracker, &hooks);
	if (err)
		return err;
	return settle_hooks(&tracker->object, &hooks, outcome);
}

static void choose_programs(const struct object *object)
{
	object_want_program(FUNCTION_PROGRAM(object, fentry));
	object_want_program(FUNCTION_PROGRAM(object, fexit));
	object_want_program(FUNCTION_PROGRAM(object, kprobe));
	object_want_program(FUNCTION_PROGRAM(object, kretprobe));
	if (object->kernel.has_sessions)
		object_want_program(FUNCTION_PROGRAM(object, session));
}

const struct call_kind kernel_function_kind = { PROBE_KERNEL, choose_programs,
						attach_kernel_functions };
