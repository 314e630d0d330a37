/* Which perf events a recording opens, with which attributes and on which CPUs. */
#pragma once

#include "util/perf/sampling/sampling.h"

enum event_role {
	ROLE_SAMPLES,
	ROLE_COUNTS, /* it is read, and has no ring */
	ROLE_TRACES, /* into an AUX area */
	ROLE_TRACKS, /* a dummy, there only for the sideband */
};

struct planned_event {
	struct counter *counter; /* counter->leader is also an index into the plan's events */
	enum event_role role;
	struct perf_event_attr attr;
	struct cpuset cpus;
	bool whole_cpus; /* it is opened on each CPU, not on each thread and CPU */
	bool takes_turns; /* it counts on the CPU's PMU, which may have too few counters */
	/*
	 * A task's counter is "enabled" wherever the task runs. One that takes turns on only some
	 * CPUs gets this dummy beside it, whose running time is how long it should have counted.
	 */
	bool has_timer;
	struct perf_event_attr timer;
};

struct plan {
	VEC(struct planned_event) events;
	/* The event that carries the records of tasks' names, births, exits and mappings. */
	const struct planned_event *sideband;
	const struct planned_event *tracer; /* the one with ROLE_TRACES, or NULL */
	bool has_counters;
	bool lacks_pmu; /* so the default event is cpu-clock */
};

/*
 * Opens nothing. It may add events to options, and they must not change afterwards. cpus are those
 * that are online or may come online.
 */
int plan_make(struct plan *plan, struct sampling_options *options, const struct tasks *tasks,
	      const struct cpuset *cpus);

/* Takes out what an older kernel lacks, or fails if the recording cannot do without it. */
int plan_fit_kernel(struct plan *plan);

/*
 * Narrows an event to user mode, for a user who may not watch the kernel. False if its modifiers
 * name a mode, it watches whole CPUs, or it is that narrow already.
 */
bool plan_leave_kernel_out(struct planned_event *event);

/* Whether any sample or trace can hold a kernel address. */
bool plan_sees_kernel(const struct plan *plan);

void plan_clear(struct plan *plan);
