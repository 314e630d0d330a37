/* The sink of "ptool latency": a series of durations for each probe. */
#pragma once

#include "util/model/sink.h"
#include "util/probe/probe.h"

/*
 * Each snapshot has a series for every probe, in their order, even an empty one, and sets the
 * result's linear scale. A call that passes from a function into its own split-off part counts
 * once. probes must outlive the sink; linear may be NULL.
 */
int latency_sink_create(const struct probe_set *probes, const struct linear_scale *linear,
			struct sink **sink);
