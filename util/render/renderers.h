/* Which formats each kind of result has, and how each of them is written. */
#pragma once

#include "util/render/common/writers.h"
#include "util/render/format.h"
#include "util/render/stream/sinks.h"

/* What a format does with the results of -i. */
enum interval_mode {
	INTERVALS_APPENDED, /* the file grows by a record for each */
	INTERVALS_SUMMED, /* after each, the file is replaced with the sum so far */
	INTERVALS_MAPPED, /* the file is written once, with their sum and heat maps */
};

/* The options of "trace" that concern its output. */
struct trace_style {
	bool flat; /* the events are the function tracer's */
	struct function_layout function; /* if flat */
	struct graph_layout graph; /* if not */
	uint64_t threshold_ns; /* shorter calls are left out */
};

struct renderer {
	enum result_kind kind;
	enum format format;
	int (*write)(FILE *out, const struct document *document);
	enum interval_mode intervals;
	bool needs_stacks; /* it shows the call tree, which is otherwise not built */
	bool needs_why; /* it shows only what --why measures */
	bool is_binary; /* and so not for a terminal */
	bool readable_in_part; /* a stream whose file grows during the run, and survives a kill */

	/* A format that streams has a sink in place of write. */
	int (*create_sink)(struct outfile *file, const struct trace_style *style,
			   struct sink **sink);
	/* Optional. Takes each tree of --slower whole, in place of its events. */
	int (*take_tree)(struct sink *sink, const struct slow_tree *tree);
};

/* The FORMAT_BITs that a kind has, for format_choose(). */
unsigned int renderer_formats(enum result_kind kind);

/* NULL if the kind does not have that format. */
const struct renderer *renderer_find(enum result_kind kind, enum format format);
