/* A sink that streams the function tracer's events as the kernel's trace_pipe would. */
#pragma once

#include <stdbool.h>

#include "util/model/sink.h"
#include "util/sys/outfile.h"

struct function_layout {
	unsigned int online_cpus; /* for the header */
	bool irq_info; /* adds the column of flags */
};

/* file must outlive the sink. */
int function_text_create(struct outfile *file, const struct function_layout *layout,
			 struct sink **sink);
