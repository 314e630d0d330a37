/* What the slow calls (slow_needs.c) and the pairs (pair_needs.c) of a run need of the object. */
#pragma once

#include "util/bpf/object/object.h"

#define SLOW_RING_BYTES_MAX (UINT64_C(32) << 20)

static inline bool slow_calls_wanted(const struct latency_config *config)
{
	return config->slowest || config->slower_sink;
}

/* Before the object is loaded: sizes its maps for slow calls, and chooses its programs. */
int slow_calls_configure(const struct object *object);

/* Which stacks the run takes for this, as enum stack_needs. */
unsigned int slow_calls_stack_needs(const struct latency_config *config);

void pairs_choose_settings(const struct latency_config *config, struct tracker_settings *settings);

/* After the core's own maps are sized. */
void pairs_size_maps(const struct object *object);

/* The pair's position among the run's pairs. */
uint32_t pair_number(const struct probe_set *probes, const struct probe *pair);

/* The first slot of a pair that is not keyed. */
uint32_t pair_slot(const struct probe_set *probes, const struct probe *pair);
