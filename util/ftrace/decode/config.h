/* What a run asks of ftrace. The kernel applies what it can of this, and the decoder the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/probe/probe.h"
#include "util/sys/tasks.h"

enum ftrace_tracer {
	FTRACE_GRAPH, /* function_graph: EVENT_ENTER and what closes it */
	FTRACE_FUNCTION, /* function: EVENT_HIT */
};

/* What it points to must outlive the engine. A probe set may be NULL or empty. */
struct ftrace_config {
	const struct tasks *tasks;
	enum ftrace_tracer tracer;
	const struct probe_set *trace; /* -T: only these functions */
	const struct probe_set *notrace; /* -N: not these */
	const struct probe_set *graph; /* -G: only these and what they call */
	const struct probe_set *nograph; /* -g: neither these nor what they call */
	const struct probe_set *execve; /* set by the engine: traced beside -T, but not shown */
	const char *cgroup_path; /* set by the engine: the tasks' cgroup, as records name it */
	uint64_t buffer_bytes; /* per CPU; 0 for the default */

	/* FTRACE_FUNCTION */
	bool call_graph; /* an EVENT_STACK follows each EVENT_HIT */

	/* FTRACE_GRAPH. prepare refuses the last three where the kernel lacks them. */
	uint32_t max_depth; /* only calls whose depth is below this; 0 for all */
	bool no_irqs; /* leave out hard interrupts */
	bool no_sleep_time; /* duration_ns leaves out the time off the CPU */
	bool args;
	bool retval;
	bool retaddr;

	bool tracing_cost; /* fill in tracing_ns */
	uint64_t call_cost_ns; /* for that, under -T; without -T the records tell */

	bool monotonic; /* events' times are CLOCK_MONOTONIC, and not the cheaper local clock */
	bool skewed; /* set by the engine, with monotonic: the CPUs' local clocks disagree */
	bool off_cpu; /* send EVENT_OFF_CPU */
	bool wakers; /* with off_cpu: fill in each one's wait */
	bool task_names; /* fill in each task's comm and pid; else they may be "" and 0 */
};

/* The global ids of ptool's threads that wake for records. */
struct own_tids {
	pid_t main;
	pid_list readers; /* ascending */
};

static inline bool own_tids_have(const struct own_tids *own, pid_t tid)
{
	return own && (tid == own->main || pid_list_has(&own->readers, tid));
}

static inline bool probes_given(const struct probe_set *set)
{
	return set && set->probes.count;
}

/* Whether the kernel records only the events of the traced tasks. Others move tasks to cgroups. */
static inline bool ftrace_filters_events(const struct ftrace_config *config)
{
	return config->off_cpu && config->tasks->scope != TASKS_ALL && !config->tasks->cgroup;
}

/* Whether the run has the calls by which the kernel wakes ptool, and so must take them out. */
static inline bool ftrace_sees_wakeups(const struct ftrace_config *config)
{
	return config->tracer == FTRACE_GRAPH && !probes_given(config->trace);
}
