/* The call tracker, with fentry and fexit on BPF programs, and counters read around their runs. */
#pragma once

#include "util/bpf/prog/select.h"
#include "util/bpf/tracker/tracker.h"
#include "util/perf/counters/prog_metrics.h"

/*
 * Zeroed, with config and events filled in, it has no programs. Nothing is loaded until the first.
 */
struct prog_probes {
	struct latency_config config; /* but for its probes */
	const struct prog_events *events;
	struct probe_set programs;
	struct tracker tracker;
	VEC(int) errors; /* for each of programs, 0 if it is attached */
	size_t attached;
	bool loaded;
	bool started;
};

/* -EOPNOTSUPP if this program cannot be attached to; the message is then just the reason. */
int prog_probes_attach(struct prog_probes *probes, const struct loaded_prog *prog);

/* Hands the probes the perf events that are open now. */
int prog_probes_set_events(struct prog_probes *probes);

int prog_probes_start(struct prog_probes *probes);
int prog_probes_poll(struct prog_probes *probes);
int prog_probes_stop(struct prog_probes *probes);

/* Moves a series for each attached program to the result. The events must have been advanced. */
int prog_probes_take(struct prog_probes *probes, bool last, struct result *result);

void prog_probes_clear(struct prog_probes *probes);

/* Appends one of a series' counters. */
int prog_add_counter(struct series *series, const char *name, uint64_t value, double share);
