/* The kinds of probe. Each attaches the tracker's programs for one way of seeing calls. */
#pragma once

#include "util/bpf/tracker.h"

/* One kernel site on its way to being attached. */
struct hook {
	const struct site *site;
	bool attached;
	enum kernel_probe probe; /* once it is attached */
	int error; /* why the last probe that was tried failed, as a negative errno; or 0 */
};

typedef VEC(struct hook) hook_list;

/*
 * The probes for kernel functions. Each tries the hooks that are not attached yet, and notes a
 * refusal in the hook. They fail only if nothing can work.
 */
int probe_fentry(struct tracker *tracker, hook_list *hooks);
int probe_sessions(struct tracker *tracker, hook_list *hooks);
int probe_kprobes(struct tracker *tracker, hook_list *hooks);

/* Whether probe_kprobes() would be quick for so many sites, and take little memory. */
bool probe_kprobes_suit_many(const struct tracker *tracker, size_t sites);

/* All of them at once. */
int probe_user_functions(struct tracker *tracker);

int probe_event_pair(struct tracker *tracker, const struct site *site);
