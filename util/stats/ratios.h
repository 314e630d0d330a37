/* What the counters of a BPF program come to, per run and against each other. */
#pragma once

#include "util/model/result.h"

struct ratios {
	bool is_time; /* the counter is in nanoseconds */
	double per_run; /* NAN without runs, or if it was never counted */
	double cpu_share; /* of a time: 1 is one CPU, all the time; else NAN */
	double relative; /* to another metric; NAN if there is none, or that is 0 or absent */
	const char *relative_label; /* such as "per cycle" */
};

struct ratios ratios_of(const struct series *series, const struct series_counter *counter,
			uint64_t elapsed_ns);
