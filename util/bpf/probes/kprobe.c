/*
 * A kprobe and a kretprobe, by address. A return probe needs a pool with room for all the calls in
 * flight. Only a tracefs event lets that be chosen: perf's has room for two per CPU. kprobe.multi's
 * has two per CPU and address that it is given, and is shared by all of them. It serves where they
 * are many, since the kernel takes several grace periods to remove each event.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/bpf/load/support.h"
#include "util/bpf/probes/probes.h"
#include "util/bpf/tracker/links.h"

/* A function's pool has room for the kernel's maximum, unless all pools together get too large. */
#define IN_FLIGHT_MAX 4096
#define IN_FLIGHT_MIN 1024
#define POOL_BYTES_MAX (UINT64_C(32) << 20)

/* A shared pool is enlarged to this, where memory allows. */
#define SHARED_IN_FLIGHT 16384

/* From this many functions on, their entries share one kprobe.multi link. */
#define MULTI_MIN 8

struct pending {
	struct hook *hook;
	struct dynamic_event return_event;
	bool has_entry;
	bool has_return; /* or needs none */
};

struct kprobes {
	struct tracker *tracker;
	VEC(struct pending) pending;
	struct progress progress; /* in entries and returns */
};

static void kprobes_clear(struct kprobes *kprobes)
{
	vec_free(&kprobes->pending);
}

/* From Linux 6.7 on, every possible CPU has a ring of pointers that can hold the whole pool. */
static uint64_t pool_bytes(const struct tracker *tracker, uint64_t room)
{
	return room * (tracker->object.settings.cpus * sizeof(void *) + 64);
}

static uint64_t event_room(const struct tracker *tracker, size_t sites)
{
	uint64_t room = IN_FLIGHT_MAX;

	while (room > IN_FLIGHT_MIN && sites * pool_bytes(tracker, room) > POOL_BYTES_MAX)
		room /= 2;
	return room;
}

static uint64_t multi_room(const struct tracker *tracker, size_t sites)
{
	return UINT64_C(2) * tracker->object.settings.cpus * sites;
}

/* How often each address is given, to enlarge the shared pool. The kernel probes it once. */
static uint64_t multi_repeats(const struct tracker *tracker, size_t sites)
{
	uint64_t room = SHARED_IN_FLIGHT;

	while (room > IN_FLIGHT_MAX && pool_bytes(tracker, room) > POOL_BYTES_MAX / 2)
		room /= 2;
	return howmany(room, multi_room(tracker, sites));
}

static bool shares_pool(const struct tracker *tracker, size_t sites)
{
	return sites >= WIDE_MIN || multi_room(tracker, sites) >= IN_FLIGHT_MAX;
}

static int load_program(struct tracker *tracker, const struct bpf_program *program,
			uint32_t attach_type)
{
	const struct program_target target = { BPF_PROG_TYPE_KPROBE, attach_type };

	return tracker_keep(tracker, object_load_program(&tracker->object, program, target));
}

static bool has_multi(const struct object *object)
{
	const struct program_target target = { BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI };
	autoclose int program =
		object_load_program(object, FUNCTION_PROGRAM(object, kprobe), target);

	/* With no functions to attach to, this fails either way. */
	return program >= 0 &&
	       bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, NULL) != -EOPNOTSUPP;
}

bool probe_kprobes_suit_many(const struct tracker *tracker, size_t sites)
{
	uint64_t room = multi_room(tracker, sites) * multi_repeats(tracker, sites);

	return pool_bytes(tracker, room) <= POOL_BYTES_MAX && has_multi(&tracker->object);
}

static int add_event(struct tracker *tracker, const char *kind, const struct hook *hook,
		     struct dynamic_event *event)
{
	const struct kernel_site *site = hook->site->kernel;
	char address[24];

	/* kptr_restrict=2 hides addresses even from root. */
	snprintf(address, sizeof(address), "0x%" PRIx64, site->address);
	return state_add_event(tracker->state, kind, site->address ? address : site->symbol, event);
}

/* What a probe calls itself is skipped each time, so those sites' skips must not be counted. */
static bool suits_multi(const struct pending *pending, bool returns)
{
	if (pending->hook->error || pending->hook->site->kernel->in_trampolines)
		return false;
	return !returns || !pending->has_return;
}

static int enlarge_pool(const struct tracker *tracker, site_list *sites)
{
	size_t count = sites->count;

	/* Names can't be repeated. Only a few functions are ever known by name alone. */
	if (!count || !sites->items[0]->kernel->address)
		return 0;
	for (size_t i = count; i < count * multi_repeats(tracker, count); i++) {
		if (vec_push(sites, sites->items[i - count]))
			return -ENOMEM;
	}
	return 0;
}

/* Attaches all the entries or returns that suit one link. It does nothing where that fails. */
static int attach_at_once(struct kprobes *kprobes, bool returns)
{
	struct tracker *tracker = kprobes->tracker;
	const struct object *object = &tracker->object;
	scoped(site_list_clear) site_list sites = {};
	int program, link, err = 0;
	size_t count;

	vec_for_each(pending, &kprobes->pending) {
		if (suits_multi(pending, returns) && vec_push(&sites, pending->hook->site))
			return -ENOMEM;
	}
	count = sites.count;
	if (returns && enlarge_pool(tracker, &sites))
		return -ENOMEM;
	program = load_program(tracker,
			       returns ? FUNCTION_PROGRAM(object, kretprobe)
				       : FUNCTION_PROGRAM(object, kprobe),
			       BPF_TRACE_KPROBE_MULTI);
	if (program < 0)
		return 0;
	link = link_multi(tracker, program, BPF_TRACE_KPROBE_MULTI,
			  returns ? BPF_F_KPROBE_MULTI_RETURN : 0, &sites);
	if (link < 0)
		return 0;
	log_verbose("attached kprobe.multi to %zu %s", count, returns ? "returns" : "entries");
	vec_for_each(pending, &kprobes->pending) {
		if (!suits_multi(pending, returns))
			continue;
		pending->has_entry |= !returns;
		pending->has_return |= returns;
		if (returns && !err)
			err = skips_show_to_programs(&tracker->object, pending->hook->site,
						     program);
	}
	return returns ? err : count_multi_skips(tracker, SKIPS_OF_KPROBE, program, link, &sites);
}

static int attach_entry(struct tracker *tracker, struct hook *hook, int program)
{
	struct skip_source skips = { SKIPS_OF_KPROBE_EVENT, .site = (int)site_number(hook->site) };
	struct dynamic_event event;
	int link;

	hook->error = add_event(tracker, "p", hook, &event);
	if (hook->error)
		return 0;
	link = link_event(tracker, program, event.id, hook->site->cookie);
	hook->error = MIN(link, 0);
	if (hook->error || hook->site->kernel->in_trampolines)
		return 0;
	skips.fd = (int)event.number;
	tracker->skips.state = tracker->state;
	return skips_add(&tracker->skips, skips);
}

static int attach_entries(struct kprobes *kprobes)
{
	struct tracker *tracker = kprobes->tracker;
	struct skip_source skips = { SKIPS_OF_KPROBE, .site = -1 };
	bool counts_skips = false;

	if (kprobes->pending.count >= MULTI_MIN && attach_at_once(kprobes, false))
		return -ENOMEM;
	skips.fd = load_program(tracker, FUNCTION_PROGRAM(&tracker->object, kprobe), 0);
	if (skips.fd < 0)
		return support_fail(skips.fd, "load the kprobe program");
	vec_for_each(pending, &kprobes->pending) {
		kprobes->progress.done++;
		if (pending->hook->error || pending->has_entry)
			continue;
		if (attach_entry(tracker, pending->hook, skips.fd))
			return -ENOMEM;
		counts_skips |= !pending->hook->site->kernel->in_trampolines;
	}
	if (kprobes->pending.count == 1)
		skips.site = (int)site_number(kprobes->pending.items->hook->site);
	return counts_skips ? skips_add(&tracker->skips, skips) : 0;
}

static int attach_returns(struct kprobes *kprobes)
{
	struct tracker *tracker = kprobes->tracker;
	int program = load_program(tracker, FUNCTION_PROGRAM(&tracker->object, kretprobe), 0);

	if (program < 0)
		return support_fail(program, "load the kretprobe program");
	vec_for_each(pending, &kprobes->pending) {
		struct hook *hook = pending->hook;
		int err;

		kprobes->progress.done++;
		if (hook->error || pending->has_return)
			continue;
		err = skips_show_to_programs(&tracker->object, hook->site, program);
		if (err)
			return err;
		err = link_event(tracker, program, pending->return_event.id, hook->site->cookie);
		hook->error = MIN(err, 0);
	}
	return 0;
}

/* Defining a return probe arms nothing yet, and shows whether the kernel accepts the address. */
static void define_returns(struct kprobes *kprobes)
{
	char kind[24];

	snprintf(kind, sizeof(kind), "r%" PRIu64,
		 event_room(kprobes->tracker, kprobes->pending.count));
	vec_for_each(pending, &kprobes->pending) {
		if (!pending->hook->error && !pending->has_return)
			pending->hook->error = add_event(kprobes->tracker, kind, pending->hook,
							 &pending->return_event);
	}
}

/* Entries go first, so that no return is seen without its entry. */
static int attach_pending(struct kprobes *kprobes)
{
	PROGRESS_STEP(&kprobes->progress, "attaching kprobes");
	bool shared = shares_pool(kprobes->tracker, kprobes->pending.count);
	int err;

	kprobes->progress.total = 2 * kprobes->pending.count;
	if (!shared)
		define_returns(kprobes);
	err = attach_entries(kprobes);
	if (err)
		return err;
	if (shared) {
		err = attach_at_once(kprobes, true);
		if (err)
			return err;
		define_returns(kprobes);
	}
	return attach_returns(kprobes);
}

int probe_kprobes(struct tracker *tracker, hook_list *hooks)
{
	scoped(kprobes_clear) struct kprobes kprobes = { tracker };
	int err;

	vec_for_each(hook, hooks) {
		struct pending pending = { hook, .has_return = hook->site->kernel->never_returns };

		if (hook->attached)
			continue;
		hook->error = 0;
		if (vec_push(&kprobes.pending, pending))
			return -ENOMEM;
	}
	if (!kprobes.pending.count)
		return 0;
	err = state_open(&tracker->state);
	if (err)
		return err;
	err = attach_pending(&kprobes);
	vec_for_each(pending, &kprobes.pending) {
		pending->hook->attached = !pending->hook->error;
		pending->hook->probe = KERNEL_PROBE_KPROBE;
	}
	return err;
}
