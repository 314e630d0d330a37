/* What a run's pairs need of the tracker: slots in each task, and tables. */
#pragma once

#include "util/bpf/object/object.h"

void pairs_choose_settings(const struct latency_config *config, struct tracker_settings *settings);

/* After the core's own maps are sized. */
void pairs_size_maps(const struct object *object);

/* The pair's position among the run's pairs. */
uint32_t pair_number(const struct probe_set *probes, const struct probe *pair);

/* The first slot of a pair that is not keyed. */
uint32_t pair_slot(const struct probe_set *probes, const struct probe *pair);
