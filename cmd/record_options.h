/* The options of "ptool record", checked against each other. */
#pragma once

#include "cmd/options.h"
#include "util/perf/sampling/sampling.h"

struct record_request {
	struct run run;
	struct sampling_options sampling;
	const char *path;
	bool keeps_no_builds;
};

/* The request must be cleared even if this fails. */
int record_request_parse(int argc, char **argv, struct record_request *request);
void record_request_clear(struct record_request *request);
