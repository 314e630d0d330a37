/* The buffers that the kernel shares for one CPU: a ring of records, and an optional AUX area. */
#pragma once

#include <stdbool.h>

#include "util/perf/data/write.h"

/* Zeroed is unmapped. */
struct ring {
	int cpu;
	int fd; /* of the event that it was mapped through; not its own */
	struct perf_event_mmap_page *control; /* the records follow, as it describes */
	char *aux; /* or NULL */
	uint16_t longest; /* record so far */
	uint64_t full_at; /* the head when the ring was last found full, or 0 */
};

/* Sizes are powers of two, and aux_bytes may be 0. Records no message. */
int ring_map(struct ring *ring, uint64_t bytes, uint64_t aux_bytes);
void ring_unmap(struct ring *ring);

/* Passes each waiting record to visit, in one piece, and then frees its room. */
void ring_drain(struct ring *ring,
		void (*visit)(void *context, const struct perf_event_header *record),
		void *context);

/* Whether the ring has had no record since it was full, so that the kernel could report no loss. */
bool ring_ended_full(const struct ring *ring);

/*
 * Moves what waits in the AUX area into the file, and returns how many bytes that was. now gives
 * the time stamp counter, by which a decoder dates the trace.
 */
uint64_t ring_copy_trace(struct ring *ring, uint64_t (*now)(void), struct datafile *file);
