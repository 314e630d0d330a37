/* Attaches the latency programs to each site, by the cheapest means that works. */
#pragma once

#include "util/bpf/latency_object.h"
#include "util/state/state.h"

/* One kernel site on its way to being attached. */
struct hook {
	const struct site *site;
	int entry_link;
	int return_link;
	int error; /* why the last means that was tried failed, as a negative errno; or 0 */
	const char *means; /* "fentry" or "kprobe", once it is attached */
};

typedef VEC(struct hook) hook_list;

/* Zeroed is empty. */
struct attachments {
	hook_list hooks;
	VEC(int) shared_links; /* each serves many hooks */
	VEC(struct bpf_link *) links; /* uprobes and tracepoints */
	struct state *state; /* opened for the first kprobe */
	const char *engine; /* for the result */
	int *errors; /* for each probe: 0 if it is attached, else why it was skipped */
};

/* A probe from a glob that can't be attached is skipped. Any other is an error. */
int attach_all(const struct latency_object *object, struct attachments *attachments);
void attachments_clear(struct attachments *attachments);

/* Why a probe was skipped, for the result. */
const char *attach_explain(int error);

/*
 * The two means for kernel functions. Each tries the hooks that are not attached yet, and notes a
 * refusal in the hook. They fail only if nothing can work.
 */
int attach_fentry(const struct latency_object *object, hook_list *hooks);
int attach_kprobes(const struct latency_object *object, struct attachments *attachments);

bool attach_has_multi(const struct latency_object *object);
void hook_detach(struct hook *hook);
