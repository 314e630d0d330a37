/* The fentry and fexit probes on one BPF program, and what they measured. */
#pragma once

#include "util/bpf/prog_select.h"
#include "util/perf/counters/prog_metrics.h"

/* What it points to must outlive the probes. */
struct prog_probe_config {
	const struct prog_events *events;
	const struct cpuset *cpus; /* or NULL for all */
	struct linear_scale linear;
	bool on_cpu_only; /* a run that sleeps or is preempted is missed */
};

/* How the probes' own names begin. */
#define PROG_PROBE_PREFIX "ptool_prog_"

struct prog_probe;

/*
 * The probes share their memory limit with those of peers other programs. -EOPNOTSUPP if this
 * program cannot be attached to; the message is then just the reason.
 */
int prog_probe_attach(const struct prog_probe_config *config, const struct loaded_prog *prog,
		      size_t peers, struct prog_probe **probe);
void prog_probe_destroy(struct prog_probe *probe);

/* Hands the probes the perf events that are open now. */
int prog_probe_set_events(struct prog_probe *probe);

void prog_probe_start(struct prog_probe *probe);
void prog_probe_stop(struct prog_probe *probe);

/* Ends an interval. Call support_wait_for_programs() between this and prog_probe_collect(). */
void prog_probe_turn(struct prog_probe *probe);

/* Moves the interval's runs into an empty series; after prog_probe_stop(), unfinished ones too. */
int prog_probe_collect(struct prog_probe *probe, struct series *series);

/* Appends one of a series' counters. */
int prog_add_counter(struct series *series, const char *name, uint64_t value, double share);
