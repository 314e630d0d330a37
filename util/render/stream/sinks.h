/* The sinks that write events out as they come. Each one's file must outlive it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/sink.h"
#include "util/render/stream/graph_line.h"
#include "util/sys/outfile.h"
#include "util/sinks/sinks.h"

/*
 * function_graph's text, as the kernel's trace_pipe has it. With a threshold it prints only the
 * closing line of each call that took at least that long, as the kernel does under tracing_thresh.
 */
int graph_text_create(struct outfile *file, const struct graph_layout *layout,
		      uint64_t threshold_ns, struct sink **sink);

/* Prints a tree of --slower. The text then ends with a digest of the trees. */
int graph_text_take_tree(struct sink *sink, const struct slow_tree *tree);

struct function_layout {
	unsigned int online_cpus; /* for the header */
	bool irq_info; /* adds the column of flags */
};

/* The function tracer's text, as the kernel's trace_pipe has it. */
int function_text_create(struct outfile *file, const struct function_layout *layout,
			 struct sink **sink);

/* Every idle task has tid 0, so its track gets this id plus its CPU: above any real tid. */
#define CHROME_IDLE_TRACKS 10000000

/* A timeline in the Trace Event format, without the calls that are shorter than the threshold. */
int chrome_create(struct outfile *file, uint64_t threshold_ns, struct sink **sink);
