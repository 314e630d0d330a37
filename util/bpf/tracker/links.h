/* The ways in which the kernel links a program to where it runs. None records a message. */
#pragma once

#include "util/bpf/tracker/tracker.h"

/* BPF_TRACE_KPROBE_SESSION, which Debian 12's headers lack. */
#define ATTACH_KPROBE_SESSION 56

/* An entry program and a return program, which is -1 for a function that never returns. */
struct program_pair {
	int entry;
	int exit;
};

/* Loads both for one function or BPF program. On an error neither is open. */
int trampoline_load(const struct object *object, const struct bpf_program *entry,
		    const struct bpf_program *exit, struct program_target target,
		    struct program_pair *programs);

/* Attaches both, and has their skips counted. The tracker takes the programs, even on an error. */
int trampoline_attach(struct tracker *tracker, const struct site *site,
		      struct program_pair *programs);

void program_pair_close(struct program_pair *programs);

/* A perf event for a tracepoint or a dynamic event. */
int event_open(uint32_t id);

/* These return a link that the tracker keeps, or a negative errno. */
int link_event(struct tracker *tracker, int program, uint32_t id, uint64_t cookie);

/* Zeroed is empty. */
typedef VEC(const struct site *) site_list;

void site_list_clear(site_list *sites);

/* flags is 0, or BPF_F_KPROBE_MULTI_RETURN. */
int link_multi(struct tracker *tracker, int program, uint32_t attach_type, uint32_t flags,
	       const site_list *sites);

/* Has the skips of a multi link and of its program counted. */
int count_multi_skips(struct tracker *tracker, enum skip_kind kind, int program, int link,
		      const site_list *sites);
