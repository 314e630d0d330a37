/* Attaches the tracker's programs for a run of "latency". Each way of seeing calls has a file. */
#pragma once

#include <string.h>

#include "util/bpf/tracker/tracker.h"

/* Zeroed is empty. */
struct attach_outcome {
	const char *engine; /* for the result */
	bool needs_ftrace; /* beyond the kernel functions that are timed */
	int *errors; /* malloc'ed; for each probe, 0 if it is attached, else why it was skipped */
};

static inline void attach_note_engine(struct attach_outcome *outcome, const char *engine)
{
	bool same = !outcome->engine || strcmp(outcome->engine, engine) == 0;

	outcome->engine = same ? engine : "mixed";
}

/* As tracker_load(), with the programs for the config's probes. */
int attach_load(struct tracker *tracker, const struct latency_config *config);

/* A probe from a glob that can't be attached is skipped. Any other is an error. */
int attach_all(struct tracker *tracker, struct attach_outcome *outcome);

/* Why a probe was skipped, for the result. */
const char *attach_explain(int error);

/* A kind of call that "latency" times. Each has a row in the table of attach.c. */
struct call_kind {
	enum probe_kind kind;
	/* These are called only if the run has such probes: before loading, and afterwards. */
	void (*choose_programs)(const struct object *object);
	int (*attach)(struct tracker *tracker, struct attach_outcome *outcome);
};

extern const struct call_kind kernel_function_kind, user_function_kind, event_pair_kind;
extern const struct call_kind block_kind, runqueue_kind, syscalls_kind, locks_kind;

/* The cheapest probe that loses no calls, unless this user cannot have it now. */
enum kernel_probe probe_kernel_default(const struct kernel_traits *kernel, const char **reason);

/* From this many kernel sites on, it takes too long to attach and detach them one by one. */
#define WIDE_MIN 32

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

/* The programs that follow where a task's time goes, for --why. Call this before loading. */
void why_choose_programs(const struct object *object);

/*
 * Afterwards: one before the probes of calls are attached, and one after them. Programs run in that
 * order, so under -e locks a wait for a lock lies within its call.
 */
int why_attach_first(struct tracker *tracker);
int why_attach_last(struct tracker *tracker);
