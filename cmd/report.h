/* The parts of "ptool report". */
#pragma once

#include "cmd/options.h"
#include "util/perf/data/reader.h"
#include "util/perf/replay/replay.h"

#define REPORT_DEFAULT_INPUT "perf.data"

struct report_request {
	const char *input; /* NULL without -i */
	struct output_options output;
	struct report_options report;
	struct itrace_options itrace;
	bool has_itrace;
	bool dump;
	/* What was typed, from which the options of callers follow as they do in perf. */
	bool no_children;
	bool wants_graph, no_graph;
};

/* The request must be cleared even if this fails. */
int report_request_parse(int argc, char **argv, struct report_request *request);
void report_request_clear(struct report_request *request);

/* The options that filter samples, and those that show callers. Their input: the request. */
extern const struct argp report_filter_argp, report_callers_argp;

/* Notes on what could not be read from the input of that name. */
void report_note_reading(const struct reader *reader, const char *name);

/* From now on, a mapped file that shrinks ends ptool with an error. input must last to the end. */
void report_catch_faults(const struct input *input);

/* Notes on what the sums lack: symbols, lost samples, call chains. */
void report_note_sums(const struct report *report, const struct recording *recording,
		      enum format format);
