/* What the threads that decode a trace share. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "util/perf/intel_pt/sampler.h"

#include "util/base/progress.h"

struct decoding {
	struct intel_pt *pt;
	const struct machine *machine;
	uint32_t events[SYNTHESISED_EVENTS];
	unsigned int chain_depth; /* 0 if chains are not asked for, or of no use to the sink */
	size_t streams_per_job;
	atomic_size_t next_stream;
	atomic_bool failed;
	struct progress progress; /* in bytes of trace */

	pthread_mutex_t lock; /* for the sink, binary_contents(), pt->missing and stderr */
	struct sample_sink *sink;
};

/* Tells on stderr what was skipped and why, and why there may be no cycles or few. */
void note_outcome(const struct intel_pt *pt, const struct intel_pt_totals *totals, bool saw_cyc,
		  uint64_t sampled_cycles);
