/* The engine of "ptool record": it copies samples and counter readings into a perf.data. */
#pragma once

#include "util/model/engine.h"
#include "util/perf/data/write.h"
#include "util/perf/sampling/options.h"
#include "util/sys/tasks.h"

/* All that is passed must outlive the engine, which keeps totals up to date. */
int sampling_create(struct sampling_options *options, const struct tasks *tasks,
		    struct datafile *file, struct sampling_totals *totals, struct engine **engine);
