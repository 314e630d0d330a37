/*
 * The call tracker, from user space. Every BPF measurement loads one, attaches its own kind of
 * probes to it, and takes its series.
 */
#pragma once

#include "util/bpf/series/skips.h"
#include "util/bpf/slow/slow_calls.h"
#include "util/bpf/uprobes/keeper.h"
#include "util/bpf/why/places.h"

/* How often tracker_poll() wants to be called. */
#define TRACKER_POLL_MS 100

/* Zeroed is empty. */
struct tracker {
	struct object object;
	struct series_table table;
	struct stack_names *names; /* NULL if the run takes no stacks */
	struct why_places *places; /* under --why; else NULL */
	int wake_fd; /* a wake set: readable when a poll has work */
	struct slow_calls slow;
	struct skips skips;
	VEC(int) fds; /* the probes' programs and links, in the order in which they were made */
	VEC(struct bpf_link *) links; /* those that libbpf made */
	struct uprobes uprobes; /* attached by attach_all(), once each kind has added its own */
	struct keeper *keeper; /* holds the uprobes, if there are any */
	struct state *state; /* opened for the first kprobe event */
	uint32_t generation; /* that the programs write to */
	uint64_t lost_events; /* since the last tracker_take() */
	uint64_t all_lost_events;
};

/* support_begin() has succeeded. The config must outlive the tracker. */
int tracker_load(struct tracker *tracker, const struct latency_config *config,
		 program_chooser *choose_programs);

/* Takes the probes away, after the last tracker_take(). tracker_clear() does that too. */
void tracker_detach(struct tracker *tracker);
void tracker_clear(struct tracker *tracker);

/*
 * Takes a new descriptor, to close it at the end, and returns it. A negative errno passes through.
 */
int tracker_keep(struct tracker *tracker, int fd);

/* Takes a new link, or NULL with errno set. Returns 0 or a negative errno. */
int tracker_keep_link(struct tracker *tracker, struct bpf_link *link);

/* Once the probes are attached: gets ready to name stacks, if the run takes any. */
int tracker_prepare_stacks(struct tracker *tracker);

int tracker_start(struct tracker *tracker);

/* Whether it wants tracker_poll() every TRACKER_POLL_MS, and when its wake_fd is readable. */
bool tracker_needs_polls(const struct tracker *tracker);
int tracker_poll(struct tracker *tracker);

/* Each moves the calls that have ended into the table. After a stop the open ones are there too. */
int tracker_collect(struct tracker *tracker);
int tracker_stop(struct tracker *tracker);

/* Moves the table to a result. skipped is as for series_table_take(). */
int tracker_take(struct tracker *tracker, const int *skipped, bool last, struct result *result);
