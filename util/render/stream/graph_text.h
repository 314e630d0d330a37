/* A sink that streams function_graph events as the kernel's trace_pipe would. */
#pragma once

#include <stdint.h>

#include "util/model/sink.h"
#include "util/render/stream/graph_line.h"
#include "util/sys/outfile.h"
#include "util/stats/slower.h"

/*
 * With a threshold it prints only the closing line of each call that took at least that long, as
 * the kernel does under tracing_thresh. file must outlive the sink.
 */
int graph_text_create(struct outfile *file, const struct graph_layout *layout,
		      uint64_t threshold_ns, struct sink **sink);

/* Heads the tree whose events follow. */
void graph_text_announce(struct sink *sink, const struct slow_tree *tree);
