/* Gives each sample its task, binary and symbol, and adds it to a report. */
#pragma once

#include "util/perf/machine/machine.h"
#include "util/perf/report/report.h"

struct cached_location;

/* Set machine and report, leave the rest zero, and call attribution_begin. */
struct attribution {
	struct machine *machine;
	struct report *report;
	struct sample_sink sink;
	bool needs_sym; /* else no binary is opened */
	const char *unknown; /* "[unknown]", for an address that is in no binary */
	struct cached_location *cache; /* a cache of symbol lookups */
	struct map frame_names; /* "[DSO]", by DSO */
	VEC(const char *) frames;
};

/* Sets up the sink, but for its origin_ns. */
int attribution_begin(struct attribution *attribution);
void attribution_clear(struct attribution *attribution);
