/* Gives each site of a run the cheapest probe that loses none of its calls. */
#pragma once

#include "util/bpf/tracker.h"

/* Zeroed is empty. */
struct attach_outcome {
	const char *engine; /* for the result */
	int *errors; /* malloc'ed; for each probe, 0 if it is attached, else why it was skipped */
};

/* A probe from a glob that can't be attached is skipped. Any other is an error. */
int attach_all(struct tracker *tracker, struct attach_outcome *outcome);

/* The cheapest probe that loses no calls, unless this user cannot have it now. */
enum kernel_probe attach_default_probe(const struct kernel_traits *kernel, const char **reason);

/* Why a probe was skipped, for the result. */
const char *attach_explain(int error);
