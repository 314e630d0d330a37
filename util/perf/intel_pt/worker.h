/* What the threads of a decoding share, and what each has to itself. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "util/perf/intel_pt/blocks.h"
#include "util/perf/intel_pt/sums.h"

struct decoding {
	struct intel_pt *pt;
	const struct machine *machine;
	uint32_t events[SYNTHESISED_EVENTS];
	unsigned int chain_depth; /* 0 if chains are not asked for, or of no use to the sink */
	size_t streams_per_job;
	atomic_size_t next_stream;
	atomic_bool failed;

	pthread_mutex_t lock; /* for the sink, binary_contents(), pt->missing and stderr */
	struct sample_sink *sink;
};

struct worker {
	struct decoding *decoding;
	struct blocks blocks;
	struct sums sums;
	struct map calls; /* struct calls, by thread */
	uint64_t last_scope;
	struct intel_pt_account account;
	uint64_t sampled_cycles;

	pthread_t thread;
	char *message;
	int err;
	bool saw_cyc;
};
