/* The words of "diff", in any format. */
#include <string.h>

#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"

const char *diff_side_name(enum side side)
{
	return side == OLD ? "old" : "new";
}

const char *diff_verdict(enum figure figure, const struct change *change)
{
	int direction = change_direction(change);

	if (!direction)
		return "inconclusive";
	if (figure == FIGURE_COUNT)
		return direction > 0 ? "more" : "fewer";
	return direction > 0 ? "slower" : "faster";
}

double diff_percent(const struct change *change, double difference)
{
	return difference ? 100 * difference / change->before : 0;
}

char *diff_describe_failure(const struct gate_failure *failure)
{
	autofree char *label = NULL;

	if (!failure->pair)
		return strdup(failure->reason);
	label = label_series(failure->pair->series);
	return label ? text_format("%s: %s", label, failure->reason) : NULL;
}
