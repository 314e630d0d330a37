/* What --slowest and --slower need of the tracker: maps, programs and stacks. */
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
