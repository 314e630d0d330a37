/* The table of "profile", in the columns and widths of perf's, and in the result's order. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/render/common/put.h"
#include "util/render/common/writers.h"

#define WIDE 12
#define NARROW 10

/* Whether perf's table lacks the figure. */
static bool adds_column(enum figure figure)
{
	return figure != FIGURE_TOTAL && figure != FIGURE_AVG && figure != FIGURE_MAX &&
	       figure != FIGURE_COUNT && figure != FIGURE_END;
}

static void put_heading(FILE *out, const char *name)
{
	static const char unit[] = " (us)";

	put_spaces(out, WIDE - (int)(strlen(name) + strlen(unit)));
	fprintf(out, "%c%s%s ", toupper((unsigned char)name[0]), name + 1, unit);
}

static void put_microseconds(FILE *out, int width, uint64_t ns)
{
	fprintf(out, "%*" PRIu64 ".%03" PRIu64 " ", width - 4, ns / NS_PER_US, ns % NS_PER_US);
}

static void put_row(FILE *out, const struct series *series, enum figure figure)
{
	put_microseconds(out, WIDE, series->total_ns);
	put_microseconds(out, NARROW, series_mean(series));
	put_microseconds(out, NARROW, series->max_ns);
	fprintf(out, "%*" PRIu64 " ", NARROW, series->count);
	if (adds_column(figure))
		put_microseconds(out, WIDE, figure_of(figure, series));
	put_spaces(out, 2);
	put_symbol(out, series->name, series->module);
	put_char(out, '\n');
}

int profile_text_write(FILE *out, const struct document *document)
{
	enum figure figure = document->style.sorted_by;

	put_text(out, "# Total (us)   Avg (us)   Max (us)      Count ");
	if (adds_column(figure))
		put_heading(out, figures[figure].name);
	put_text(out, "  Function\n");
	vec_for_each(series, &document->result->series) {
		if (series->count)
			put_row(out, series, figure);
	}
	return 0;
}
