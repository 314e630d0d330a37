/* The BPF engine of "ptool latency": it times calls, and keeps their histograms, in the kernel. */
#pragma once

#include "util/bpf/object/config.h"
#include "util/model/engine.h"

/* False with NO_BPF=1, where the functions below only say how to get the engine. */
bool latency_engine_is_built(void);

/* Whether this user can load tracing programs on this kernel. It loads none. */
int latency_engine_check(void);

/* For kernel functions, user functions and one event pair. */
int latency_engine_create(const struct latency_config *config, struct engine **engine);

enum latency_feature {
	FEATURE_FENTRY,
	FEATURE_KPROBE,
	FEATURE_UPROBE,
	FEATURE_TRACEPOINT,
};

/* Whether this user can time calls that way on this kernel; if not, the error has the remedy. */
int latency_feature_check(enum latency_feature feature);

/* The probe that a kernel function gets by default, and why. Both strings are static. */
int latency_default_probe(const char **probe, const char **reason);
