/* The BPF engine of "ptool latency": it times calls, and keeps their histograms, in the kernel. */
#pragma once

#include "util/model/engine.h"
#include "util/probe/probe.h"
#include "util/sys/tasks.h"

#define LATENCY_FUNCTIONS_MAX 1024
#define LATENCY_SLOWEST_MAX 100
#define LATENCY_GROUPS_MAX 4096 /* series per run or interval under --by */

enum attach_method {
	ATTACH_ANY, /* fentry where it works, else a kprobe */
	ATTACH_FENTRY,
	ATTACH_KPROBE,
};

/* What it points to must outlive the engine. */
struct latency_config {
	const struct tasks *tasks;
	const struct probe_set *probes; /* kernel functions, user functions, one event pair */
	enum attach_method attach;
	struct linear_scale linear;
	enum group_key by;
	const char *cgroup; /* only the tasks in this cgroup and below; or NULL */
	uint32_t slowest;
	bool intervals; /* there will be snapshots before the last */
};

/* False with NO_BPF=1, where the functions below only say how to get the engine. */
bool latency_engine_is_built(void);

/* As resolve_kernel_functions. Plain names are quicker, and get no size and no filter_index. */
int latency_resolve(char *const *patterns, size_t count, struct probe_set *set);

int latency_engine_create(const struct latency_config *config, struct engine **engine);

enum latency_feature {
	FEATURE_FENTRY,
	FEATURE_KPROBE,
	FEATURE_UPROBE,
	FEATURE_TRACEPOINT,
};

/* Whether this user can time calls that way on this kernel; if not, the error has the remedy. */
int latency_feature_check(enum latency_feature feature);
