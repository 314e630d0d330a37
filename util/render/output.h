/* A subcommand's output: a file, and the renderer that writes to it. */
#pragma once

#include "util/base/scope.h"
#include "util/render/renderers.h"

struct output_config {
	enum result_kind kind;
	enum format format; /* one of renderer_formats(kind) */
	const char *path; /* NULL for stdout; outlives the output */
	bool intervals; /* there will be a result for each */
	bool slower; /* slow calls come before the results, as they happen */
	bool why; /* the results will have causes and places */
	struct text_style style; /* but for colour and terminal, which depend on the file */
};

struct output;

/* Checks that the file can be written, and changes nothing yet. */
int output_open(const struct output_config *config, struct output **output);

/* Writes a document, in the configured style, and commits the file. */
int output_write(struct output *output, struct document document);

/* The same for the result of a run; or of an interval, as the renderer's interval_mode says. */
int output_write_result(struct output *output, const struct result *result, bool last);

/* Where the calls of --slower go; NULL if the format has no place for them. */
struct slow_call_sink *output_slower_sink(struct output *output);

/* The sink of a format that streams. The output must outlive it. */
int output_create_sink(struct output *output, const struct trace_style *style, struct sink **sink);

/* Commits what that sink wrote. cause is empty unless the run was cut short. */
int output_end_stream(struct output *output, const struct cut_short *cause);

/* For the caller that writes to the file by itself. */
struct outfile *output_file(struct output *output);

/* Drops what was not committed. */
void output_close(struct output *output);

DEFINE_GUARD(output_close, struct output *)
