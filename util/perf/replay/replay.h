/* Plays a recording through in the order of time, and fills a report from it. */
#pragma once

#include "util/perf/intel_pt/intel_pt.h"
#include "util/perf/data/reader.h"
#include "util/perf/report/report.h"

struct replay;

/* itrace is what --itrace asked for, or NULL. */
int replay_create(struct reader *reader, const struct itrace_options *itrace, struct report *report,
		  struct replay **replay);

/* Finishes the report, whose names last as long as both the replay and the reader. */
int replay_run(struct replay *replay);

void replay_destroy(struct replay *replay);
DEFINE_GUARD(replay_destroy, struct replay *)

/* Reads to the end, for the times of the first and the last sample or reading. */
int replay_find_span(struct reader *reader, uint64_t *first, uint64_t *last);
