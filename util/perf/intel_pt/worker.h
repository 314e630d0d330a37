/* What each thread of a decoding has to itself. */
#pragma once

#include "util/perf/intel_pt/blocks.h"
#include "util/perf/intel_pt/sums.h"

struct worker {
	struct decoding *decoding;
	struct blocks blocks;
	struct sums sums;
	struct map calls; /* struct traced_calls, by thread */
	uint64_t last_scope;
	struct intel_pt_totals totals;
	uint64_t sampled_cycles;

	pthread_t thread;
	char *message;
	int err;
	bool saw_cyc;
};
