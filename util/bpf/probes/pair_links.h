/* Loads the programs of a pair, and links them to its events. */
#pragma once

#include "bpf_skel/pairs/shared.h"
#include "util/bpf/probes/probes.h"

/* One of a pair's two ends, on its way to being attached. */
struct pair_link {
	struct tracker *tracker;
	const struct site *site;
	uint64_t constants[PAIR_CONSTANTS];
	int program; /* the last one that was loaded, which the tracker keeps */
};

struct pair_link pair_link_of(struct tracker *tracker, const struct site *site, bool at_end);

/* The site of a ready-made pair that the run has. */
const struct site *pair_site_of(const struct tracker *tracker, enum probe_kind kind);

/* These two return a negative errno on failure, and record no message. */
int pair_load(struct pair_link *link, const struct bpf_program *program,
	      struct program_target target);

/* As a raw tracepoint whose pointers the program can read through. event is SYSTEM:NAME. */
int pair_link_typed(struct pair_link *link, const struct bpf_program *program, const char *event);

/* Records why the event can't be attached to, and returns err. */
int pair_link_fail(int err, const char *event);

/* The cheapest link that loses nothing, or one with a record if it is needed. Records a message. */
int pair_link_event(struct pair_link *link, const struct bpf_program *program, const char *event,
		    bool needs_record);

/*
 * Once both ends are linked: has the beginnings that the kernel skips counted, and lets the
 * programs check a call against the ends that it skips.
 */
int pair_watch_skips(const struct pair_link *begin, const struct pair_link *end);
