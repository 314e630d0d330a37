/* Writes the results of "latency" in any of its formats: once, or once per interval. */
#pragma once

#include "util/base/scope.h"
#include "util/model/result.h"
#include "util/render/format.h"

#define WRITER_FORMATS                                                                 \
	(FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_HTML) | \
	 FORMAT_BIT(FORMAT_PROMETHEUS))

struct writer_options {
	enum format format; /* one of WRITER_FORMATS */
	const char *path; /* NULL for stdout; outlives the writer */
	bool intervals;
	bool nanoseconds;
	bool hide_empty;
};

struct writer;

/* Checks that the file can be written, and changes nothing yet. */
int writer_open(const struct writer_options *options, struct writer **writer);

/*
 * Text and JSON grow by one record. The Prometheus file is replaced with the sums so far. The page
 * is written after the last result.
 */
int writer_write(struct writer *writer, const struct result *result, bool last);
void writer_close(struct writer *writer);

DEFINE_GUARD(writer_close, struct writer *)
