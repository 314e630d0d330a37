/* What the trace itself does not say: which task a stream is in, and the code at an address. */
#pragma once

#include "util/perf/intel_pt/timing.h"
#include "util/perf/intel_pt/worker.h"

#define CONTEXT_REGIONS 64

/* A mapping, as one task under one name sees it. */
struct region {
	struct mapping mapping;
	int32_t tid;
	const struct timeline_entry *rename;
	const uint8_t *code; /* at the start of the mapping */
	uint64_t size; /* of the code; 0 if the binary is missing */
	uint64_t scope; /* a number of its own, by which its samples are kept apart */
};

struct context {
	struct worker *worker;
	const struct stream *stream;
	const struct timing *timing;
	const struct timeline_entry *turn; /* the switch that put the task on this CPU, or NULL */
	const struct timeline_entry *rename; /* the task's last change of name, or NULL */
	uint64_t from, until; /* the span of time in which turn and rename hold */
	int32_t pid, tid;
	struct traced_calls *calls; /* the task's, or NULL without call chains */
	const struct region *region; /* the last that was found */
	struct region regions[CONTEXT_REGIONS];
	size_t regions_made;
};

/* The context must not move afterwards. */
void context_init(struct context *context, struct worker *worker, const struct stream *stream,
		  const struct timing *timing);

/* Catches up with the time. To be called wherever the kernel may have run. */
int context_update(struct context *context);

/* Sets context->region to the one with address, or to an empty one. Lists a missing binary. */
int context_find(struct context *context, uint64_t address);

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static inline bool context_has_code(const struct context *context, uint64_t address)
{
	return address - context->region->mapping.start < context->region->size;
}

/* Adds a sample, at an address of context->region, of each event whose period is not 0. */
int context_sample(struct context *context, uint64_t ip,
		   const uint64_t periods[SYNTHESISED_EVENTS]);

/* Forgets the task's calls, where the trace lacks some. */
void context_forget_calls(struct context *context);

/* Frees what the contexts of a worker have left in it. */
void context_release_calls(struct worker *worker);
