/* Writes the calls of "latency --slower" as they come, in text or as lines of JSON. */
#pragma once

#include "util/model/slow_call.h"
#include "util/render/format.h"
#include "util/sys/outfile.h"

struct slow_lines {
	struct slow_call_sink sink;
	struct outfile *file;
	enum format format;
	bool has_news; /* lines that are not committed yet, or none has ever been */
	struct slow_call previous; /* only its stacks */
	uint64_t in_a_row; /* the latest calls that had those */
};

bool slow_lines_can_write(enum format format);

/* The file must outlive lines. */
void slow_lines_init(struct slow_lines *lines, struct outfile *file, enum format format);

/* Call it before something else goes into the file. */
void slow_lines_interrupt(struct slow_lines *lines);
void slow_lines_clear(struct slow_lines *lines);
