/* The order of a profile's functions. */
#include <string.h>

#include "util/base/macros.h"
#include "util/stats/stats.h"

static int compare(const void *left, const void *right, void *context)
{
	enum figure figure = *(enum figure *)context;
	const struct series *a = left, *b = right;

	if (figure == FIGURE_END)
		return strcmp(a->name, b->name);
	return COMPARE(figure_of(figure, b), figure_of(figure, a)) ?: strcmp(a->name, b->name);
}

void sort_series(struct result *result, enum figure figure)
{
	if (result->series.count)
		qsort_r(result->series.items, result->series.count, sizeof(struct series), compare,
			&figure);
}
