/*
 * Kprobes, by address. They are tracefs events because only there can a return probe be given room
 * for many calls at once: perf's and kprobe.multi's have room for two per CPU, and lose the rest.
 */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/attach.h"
#include "util/bpf/support.h"

/* Calls in flight per function: the kernel's limit, and less where thousands would share memory. */
#define IN_FLIGHT_MAX 4096
#define IN_FLIGHT_MIN 1024
#define IN_FLIGHT_TOTAL (256 * IN_FLIGHT_MAX)

/* From this many functions on, their entries share one kprobe.multi link. */
#define MULTI_MIN 8

struct pending {
	struct hook *hook;
	uint32_t return_event; /* 0 if the function never returns */
};

struct kprobes {
	const struct latency_object *object;
	struct attachments *attachments;
	VEC(struct pending) pending;
};

static void kprobes_clear(struct kprobes *kprobes)
{
	vec_free(&kprobes->pending);
}

static int add_event(const struct kprobes *kprobes, const char *kind, const struct hook *hook,
		     uint32_t *id)
{
	const struct kernel_site *site = hook->site->kernel;
	char address[24];

	/* kptr_restrict=2 hides addresses even from root. */
	snprintf(address, sizeof(address), "0x%" PRIx64, site->address);
	return state_add_event(kprobes->attachments->state, kind,
			       site->address ? address : site->symbol, id);
}

/* The link keeps the event open. The program runs for all tasks, whichever the event counts. */
static int link_event(int program, uint32_t id, uint64_t cookie)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.size = sizeof(attr),
					.config = id };
	autoclose int event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

	return event < 0 ? -errno : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static int load_copy(const struct bpf_program *template, enum bpf_attach_type type)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = type);

	return latency_object_copy(template, BPF_PROG_TYPE_KPROBE, 0, &options);
}

/* Defining a return probe arms nothing yet, and shows whether the kernel accepts the address. */
static void define_returns(struct kprobes *kprobes)
{
	size_t room =
		MAX(IN_FLIGHT_MIN, MIN(IN_FLIGHT_MAX, IN_FLIGHT_TOTAL / kprobes->pending.count));
	char kind[24];

	snprintf(kind, sizeof(kind), "r%zu", room);
	vec_for_each(pending, &kprobes->pending) {
		struct hook *hook = pending->hook;

		hook->error = hook->site->kernel->never_returns
				      ? 0
				      : add_event(kprobes, kind, hook, &pending->return_event);
	}
}

/* An entry needs no room, so here kprobe.multi loses nothing. False where the kernel lacks it. */
static bool attach_entries_at_once(struct kprobes *kprobes)
{
	autoclose int program =
		load_copy(kprobes->object->skeleton->progs.kprobe_full, BPF_TRACE_KPROBE_MULTI);
	autofree unsigned long *addresses = calloc(kprobes->pending.count, sizeof(*addresses));
	autofree __u64 *cookies = calloc(kprobes->pending.count, sizeof(*cookies));
	LIBBPF_OPTS(bpf_link_create_opts, options, .kprobe_multi.addrs = addresses,
		    .kprobe_multi.cookies = cookies);
	autoclose int link = -1;

	if (program < 0 || !addresses || !cookies)
		return false;
	vec_for_each(pending, &kprobes->pending) {
		if (pending->hook->error)
			continue;
		addresses[options.kprobe_multi.cnt] = pending->hook->site->kernel->address;
		cookies[options.kprobe_multi.cnt++] = pending->hook->site->cookie;
	}
	link = bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options);
	if (link < 0 || vec_push(&kprobes->attachments->shared_links, link))
		return false;
	take_fd(&link);
	log_verbose("attached kprobe.multi to %u entries", options.kprobe_multi.cnt);
	return true;
}

bool attach_has_multi(const struct latency_object *object)
{
	autoclose int program =
		load_copy(object->skeleton->progs.kprobe_full, BPF_TRACE_KPROBE_MULTI);

	/* With no functions to attach to, this fails either way. */
	return program >= 0 &&
	       bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, NULL) != -EOPNOTSUPP;
}

static int attach_entries(struct kprobes *kprobes)
{
	const struct latency_object *object = kprobes->object;
	autoclose int program = -1;

	if (kprobes->pending.count >= MULTI_MIN && attach_entries_at_once(kprobes))
		return 0;
	program = load_copy(object->plain ? object->skeleton->progs.kprobe_plain
					  : object->skeleton->progs.kprobe_full,
			    0);
	if (program < 0)
		return support_fail(program, "load the kprobe program");
	vec_for_each(pending, &kprobes->pending) {
		struct hook *hook = pending->hook;
		uint32_t id;

		if (hook->error || (hook->error = add_event(kprobes, "p", hook, &id)))
			continue;
		hook->entry_link = link_event(program, id, hook->site->cookie);
		hook->error = MIN(hook->entry_link, 0);
	}
	return 0;
}

static int attach_returns(struct kprobes *kprobes)
{
	const struct latency_object *object = kprobes->object;
	autoclose int program = load_copy(object->plain ? object->skeleton->progs.kretprobe_plain
							: object->skeleton->progs.kretprobe_full,
					  0);

	if (program < 0)
		return support_fail(program, "load the kretprobe program");
	vec_for_each(pending, &kprobes->pending) {
		struct hook *hook = pending->hook;

		if (!hook->error && pending->return_event) {
			hook->return_link =
				link_event(program, pending->return_event, hook->site->cookie);
			hook->error = MIN(hook->return_link, 0);
		}
		hook->means = hook->error ? NULL : "kprobe";
	}
	return 0;
}

int attach_kprobes(const struct latency_object *object, struct attachments *attachments)
{
	scoped(kprobes_clear) struct kprobes kprobes = { object, attachments };
	int err;

	vec_for_each(hook, &attachments->hooks) {
		if (!hook->means && vec_push(&kprobes.pending, (struct pending){ hook }))
			return -ENOMEM;
	}
	if (!kprobes.pending.count)
		return 0;
	err = state_open(&attachments->state);
	if (err)
		return err;
	define_returns(&kprobes);
	/* Entries go first, so that no return is seen without its entry. */
	return attach_entries(&kprobes) ?: attach_returns(&kprobes);
}
