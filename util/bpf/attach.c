#include "util/bpf/attach.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/bpf/support.h"
#include "util/state/tracefs.h"

/* From this many functions on, kprobe.multi is preferred: it attaches about three times as fast. */
#define WIDE_MIN 32

void hook_detach(struct hook *hook)
{
	close_fd(&hook->return_link);
	close_fd(&hook->entry_link);
	hook->means = NULL;
}

const char *attach_explain(int error)
{
	return error == -ENOMEM || error == -EMFILE ? strerror(-error)
						    : "the kernel refuses a probe there";
}

static void note_engine(struct attachments *attachments, const char *engine)
{
	bool same = !attachments->engine || strcmp(attachments->engine, engine) == 0;

	attachments->engine = same ? engine : "mixed";
}

/* Probes are perf events, which can need more than the capabilities that load a program. */
static const char *remedy_for(int error, const char *otherwise)
{
	if (error == -EACCES || error == -EPERM)
		return "run ptool with sudo, on a kernel that is not locked down";
	if (error == -EMFILE)
		return "raise the limit of open files with ulimit -n, or time fewer functions";
	return otherwise;
}

static int refuse_hook(const struct latency_object *object, const struct hook *hook)
{
	const char *name = hook->site->kernel->symbol;

	if (object->config->attach == ATTACH_FENTRY)
		return fail(
			-hook->error,
			"cannot attach fentry to %s: %m; without --attach fentry, ptool tries a kprobe too",
			name);
	return fail(-hook->error, "cannot attach a kprobe to %s: %m; %s", name,
		    remedy_for(hook->error, "try it without BPF, or time its caller"));
}

/* A function is timed in all its copies or not at all. */
static int settle_hooks(const struct latency_object *object, struct attachments *attachments)
{
	const struct hook *refused = NULL;

	vec_for_each(hook, &attachments->hooks) {
		if (hook->means)
			continue;
		if (!hook->site->probe->from_glob)
			return refuse_hook(object, hook);
		refused = hook;
		attachments->errors[site_probe_index(object, hook->site - object->sites.items)] =
			hook->error;
	}
	vec_for_each(hook, &attachments->hooks) {
		if (attachments
			    ->errors[site_probe_index(object, hook->site - object->sites.items)]) {
			hook_detach(hook);
			continue;
		}
		note_engine(attachments, hook->means);
		log_verbose("attached %s to %s", hook->means, hook->site->kernel->symbol);
	}
	return refused && !attachments->engine ? refuse_hook(object, refused) : 0;
}

static bool prefers_kprobes(const struct latency_object *object, const hook_list *hooks)
{
	/* The calls that the run's own trampolines make would count as the task's. */
	vec_for_each(hook, hooks) {
		if (hook->site->kernel->in_trampolines)
			return true;
	}
	return hooks->count >= WIDE_MIN && attach_has_multi(object);
}

static int attach_kernel(const struct latency_object *object, struct attachments *attachments)
{
	enum attach_method method = object->config->attach;
	int err = 0;

	vec_for_each(site, &object->sites) {
		struct hook hook = { .site = site, .entry_link = -1, .return_link = -1 };

		if (site->kernel && vec_push(&attachments->hooks, hook))
			return -ENOMEM;
	}
	if (!attachments->hooks.count)
		return 0;
	if (method == ATTACH_ANY && prefers_kprobes(object, &attachments->hooks))
		method = ATTACH_KPROBE;
	err = tracefs_check_ftrace_enabled();
	if (!err && method != ATTACH_KPROBE)
		err = attach_fentry(object, &attachments->hooks);
	if (!err && method != ATTACH_FENTRY)
		err = attach_kprobes(object, attachments);
	return err ?: settle_hooks(object, attachments);
}

/* Takes a new link, or NULL with errno set. */
static int keep_link(struct attachments *attachments, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (vec_push(&attachments->links, link) == 0)
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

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
static int attach_user(const struct latency_object *object, const struct site *site,
		       struct attachments *attachments)
{
	const struct probe *probe = site->probe;

	vec_for_each(place, &probe->user_sites) {
		uint64_t roles = roles_at(probe, place);
		LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = site->cookie | roles);
		int err;

		if (!roles)
			continue;
		err = keep_link(attachments,
				bpf_program__attach_uprobe_opts(object->skeleton->progs.user_site,
								-1, file_of(probe, place),
								place->offset, &options));
		if (err)
			return fail(
				-err, "cannot attach a uprobe to %s: %m; %s", probe->name,
				remedy_for(
					err,
					"the kernel needs CONFIG_UPROBE_EVENTS, and -v shows libbpf's log"));
	}
	log_verbose("attached %zu uprobes to %s", probe->user_sites.count, probe->name);
	note_engine(attachments, "uprobe");
	return 0;
}

/* A raw tracepoint builds no record, so it is cheaper. Single system calls have none. */
static int attach_event(const struct bpf_program *raw, const struct bpf_program *program,
			const char *event, struct attachments *attachments)
{
	const char *colon = strchr(event, ':');
	autofree char *system = strndup(event, colon - event);
	int err;

	if (!system)
		return fail_nomem();
	err = strcmp(system, "syscalls") == 0
		      ? -ENOENT
		      : keep_link(attachments, bpf_program__attach_raw_tracepoint(raw, colon + 1));
	if (err)
		err = keep_link(attachments,
				bpf_program__attach_tracepoint(program, system, colon + 1));
	if (err)
		return fail(-err, "cannot attach to the event %s: %m; %s", event,
			    remedy_for(err, "choose a tracepoint"));
	log_verbose("attached to the event %s", event);
	note_engine(attachments, "tracepoint");
	return 0;
}

static int attach_site(const struct latency_object *object, const struct site *site,
		       struct attachments *attachments)
{
	const struct latency_bpf *skeleton = object->skeleton;

	if (site->probe->kind == PROBE_USER)
		return attach_user(object, site, attachments);
	if (site->probe->kind != PROBE_EVENTS)
		return 0;
	/* In this order, an event that is paired with itself ends one call and begins the next. */
	return attach_event(skeleton->progs.raw_pair_end, skeleton->progs.pair_end,
			    site->probe->end_event, attachments)
		       ?: attach_event(skeleton->progs.raw_pair_begin, skeleton->progs.pair_begin,
				       site->probe->begin_event, attachments);
}

int attach_all(const struct latency_object *object, struct attachments *attachments)
{
	const struct bpf_program *on_exit = object->skeleton->progs.on_user_exit;
	int err;

	attachments->errors = calloc(object->config->probes->probes.count, sizeof(int));
	if (!attachments->errors)
		return fail_nomem();
	descriptors_raise_limit();
	err = attach_kernel(object, attachments);
	vec_for_each(site, &object->sites)
		err = err ?: attach_site(object, site, attachments);
	/* A kprobe that comes and goes while ftrace is switched off breaks ftrace until a reboot.
	 */
	if (!err && bpf_program__autoload(on_exit) &&
	    (tracefs_check_ftrace_enabled() ||
	     keep_link(attachments, bpf_program__attach(on_exit))))
		log_verbose(
			"no kprobes: a thread's last call counts as unfinished if an exception left it");
	return err;
}

void attachments_clear(struct attachments *attachments)
{
	vec_for_each(link, &attachments->links)
		bpf_link__destroy(*link);
	vec_for_each(link, &attachments->shared_links)
		close(*link);
	vec_for_each(hook, &attachments->hooks)
		hook_detach(hook);
	state_close(attachments->state);
	vec_free(&attachments->links);
	vec_free(&attachments->shared_links);
	vec_free(&attachments->hooks);
	free(attachments->errors);
	*attachments = (struct attachments){};
}
