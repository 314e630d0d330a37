/* What a run asks of the call tracker. */
#pragma once

#include "util/model/shared.h"
#include "util/probe/probe.h"
#include "util/sys/tasks.h"

#define LATENCY_FUNCTIONS_MAX 1024
#define LATENCY_SLOWEST_MAX 100
#define LATENCY_GROUPS_MAX 4096 /* series per run or interval under --by */

struct plan;

enum attach_method {
	ATTACH_ANY, /* the cheapest probe that loses nothing */
	ATTACH_FENTRY,
	ATTACH_KPROBE,
};

/* What it points to must outlive the engine. */
struct latency_config {
	const struct tasks *tasks;
	const struct probe_set *probes;
	enum attach_method attach;
	struct linear_scale linear;
	const struct plan *plan; /* of --if, --by, --show and --key; or NULL */
	enum group_key by; /* as the plan has it */
	uint32_t slowest;
	uint64_t slower_ns; /* --slower; else 0 */
	struct slow_call_sink *slower_sink; /* takes those calls; NULL if they are not printed */
	bool why;
	bool intervals; /* there will be snapshots before the last */
	/* For BPF programs, which are added to probes as they are found. */
	uint32_t programs_max;
	uint32_t counter_mask; /* the metrics that have perf events */
	bool on_cpu_only; /* a run that sleeps or is preempted is missed */
};
