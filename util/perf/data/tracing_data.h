/* The formats of a recording's tracepoints, which a perf.data holds in trace-cmd's layout. */
#pragma once

#include "util/perf/data/cursor.h"
#include "util/perf/data/recording.h"
#include "util/perf/data/write_features.h"

/* Names the recording's tracepoints that have no name yet. Damage marks the cursor. */
int tracing_data_read(struct recording *recording, struct cursor *in);

/* From the running kernel. It writes nothing if no event is a tracepoint. */
int tracing_data_write(FILE *out, const struct written_event *events, size_t count);
