/* The result of "report", in each of its formats. Write errors stay in the stream. */
#pragma once

#include <stdio.h>

#include "util/render/format.h"
#include "util/stats/report.h"

#define REPORT_FORMATS                                                                 \
	(FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_HTML) | \
	 FORMAT_BIT(FORMAT_FOLDED))

/* format is one of REPORT_FORMATS. */
int report_write(FILE *out, const struct report *report, enum format format);
