/* The options of "ptool trace", and the tracer that they choose. */
#pragma once

#include "cmd/function_options.h"

struct trace_options {
	struct run run;
	struct output_options output;
	struct function_options functions;
	bool has_tracer;
	bool has_slower;
	uint64_t slower_ns;
	bool list; /* -F: nothing is traced */
	char *list_glob; /* or NULL */
};

int trace_options_parse(int argc, char **argv, struct trace_options *options);
void trace_options_clear(struct trace_options *options);
