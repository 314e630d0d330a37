/* Single lines of function_graph text, in the kernel's layout. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/model/event.h"

struct graph_layout {
	unsigned int cpus; /* every CPU number is below this */
	bool verbose; /* adds the time, the task and the flags */
	bool tail; /* names the function at every closing brace */
	bool hex_values; /* error numbers too are printed in hexadecimal */
};

enum graph_shape {
	GRAPH_OPEN, /* "name() {" */
	GRAPH_LEAF, /* "name();", from an EVENT_ENTER that was given its duration and value */
	GRAPH_CLOSE, /* "}" */
	GRAPH_NAMED_CLOSE, /* the same, with the name in a comment */
	GRAPH_COMMENT, /* only the columns and the indent, for the caller to go on from */
};

void graph_put_heading(FILE *out, const struct graph_layout *layout);

/* Leaves the line open, so that a comment can follow. */
void graph_put_line(FILE *out, const struct graph_layout *layout, enum graph_shape shape,
		    const struct event *event);

/* The banner that says that another task now runs on the event's CPU. */
void graph_put_switch(FILE *out, const struct graph_layout *layout, const struct task *from,
		      const struct event *event);
