/* Loads the call tracker for a run of "latency", and attaches each kind of call that it has. */
#pragma once

#include "util/bpf/probes/probes.h"

/* As tracker_load(), with the programs for the config's probes. */
int attach_load(struct tracker *tracker, const struct latency_config *config);

/* A probe from a glob that can't be attached is skipped. Any other is an error. */
int attach_all(struct tracker *tracker, struct attach_outcome *outcome);

/* Why a probe was skipped, for the result. */
const char *attach_explain(int error);
