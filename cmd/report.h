/* The parts of "ptool report". */
#pragma once

#include "cmd/options.h"
#include "util/perf/data/reader.h"
#include "util/perf/replay/replay.h"

struct report_request {
	const char *input; /* NULL without -i */
	struct output_options output;
	struct report_options report;
	struct itrace_options itrace;
	bool has_itrace;
	bool dump;
};

int report_request_parse(int argc, char **argv, struct report_request *request);

/* Notes on what could not be read from the input of that name. */
void report_note_reading(const struct reader *reader, const char *name);

/* Notes on what the sums lack: symbols, lost samples, call chains. */
void report_note_sums(const struct report *report, const struct recording *recording,
		      enum format format);
