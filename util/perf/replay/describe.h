/*
 * Fills in what a report says besides its sums. The names in it are borrowed, and last as long as
 * what they were taken from.
 */
#pragma once

#include "util/perf/data/reader.h"
#include "util/perf/intel_pt/intel_pt.h"
#include "util/perf/report/report.h"

/* The recording's kernel, events and damage, and the sampled binaries that had no symbols. */
int describe_recording(struct report *report, const struct reader *reader,
		       const struct binaries *binaries);

/* What the decoding of an Intel PT trace met. */
int describe_trace(struct report *report, const struct intel_pt_totals *totals);
