/* The kernel's side of a ring, played in memory. */
#pragma once

#include <stdbool.h>

#include "util/perf/sampling/ring.h"

/* Release it with free(ring.control). */
static inline struct ring memory_ring(uint64_t bytes, uint64_t aux_bytes)
{
	struct perf_event_mmap_page *control = calloc(1, sizeof(*control) + bytes + aux_bytes);

	if (!control)
		abort();
	control->data_offset = sizeof(*control);
	control->data_size = bytes;
	control->aux_size = aux_bytes;
	return (struct ring){ .control = control,
			      .aux = aux_bytes ? (char *)(control + 1) + bytes : NULL };
}

/* False if the reader has not left room. */
static inline bool memory_put(char *area, uint64_t size, __u64 *head, uint64_t tail,
			      const void *data, size_t length)
{
	if (*head + length - tail > size)
		return false;
	for (size_t i = 0; i < length; i++)
		area[(*head)++ % size] = ((const char *)data)[i];
	return true;
}

static inline bool memory_ring_put(struct ring *ring, const struct perf_event_header *record)
{
	struct perf_event_mmap_page *control = ring->control;

	return memory_put((char *)(control + 1), control->data_size, &control->data_head,
			  control->data_tail, record, record->size);
}

static inline bool memory_ring_put_trace(struct ring *ring, const void *data, size_t length)
{
	struct perf_event_mmap_page *control = ring->control;

	return memory_put(ring->aux, control->aux_size, &control->aux_head, control->aux_tail, data,
			  length);
}
