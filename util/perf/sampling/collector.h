/* Gives each CPU a ring that all its events share, and moves their records into the file. */
#pragma once

#include "util/perf/sampling/copies.h"
#include "util/perf/sampling/ring.h"

struct collector {
	struct datafile *file;
	struct sampling_totals *totals;
	const struct attachment *attachment;
	VEC(struct ring) rings;
	struct copies copies;
	struct map
		file_ids; /* by the kernel's id, where the two differ: the descriptor's file_id */
	bool has_identifier; /* samples open with their id */
	bool describing; /* the tasks that were already running are still being written down */
	int64_t own_pid; /* whose samples are left out; or -1 */
	uint64_t last_time; /* of a sample */
};

/* Of the collector, the first three members must be set and the others zero. */
int collector_open(struct collector *collector, const struct plan *plan,
		   const struct sampling_options *options);

/* Gives a ring to the descriptors from attach_cpu. A new ring is the last. */
int collector_add_cpu(struct collector *collector, const struct plan *plan, uint64_t first_id);

/* Empties every ring once. */
void collector_drain(struct collector *collector);

/* After the last drain: writes the losses that the kernel has had no room to report. */
int collector_settle_losses(struct collector *collector);

void collector_clear(struct collector *collector);
