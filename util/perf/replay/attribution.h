/*
 * Fills in a report: with each sample's task, binary and symbol (attribution.c), and with what the
 * recording says of itself (describe.c). Names in the report last as long as their sources.
 */
#pragma once

#include "util/perf/data/reader.h"
#include "util/perf/replay/call_stack.h"

struct cached_location;

/* Set machine and report, leave the rest zero, and call attribution_begin. */
struct attribution {
	struct machine *machine;
	struct report *report;
	struct sample_sink sink;
	bool needs_sym; /* else no binary is opened */
	const char *unknown; /* "[unknown]", for an address that is in no binary */
	struct cached_location *cache; /* a cache of symbol lookups */
	struct call_stacks stacks;
};

/* Sets up the sink, but for its origin_ns. */
int attribution_begin(struct attribution *attribution);
void attribution_clear(struct attribution *attribution);

/* The recording's kernel, events and damage, and the sampled binaries that had no symbols. */
int describe_recording(struct report *report, const struct reader *reader,
		       const struct binaries *binaries);
