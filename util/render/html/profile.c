/* The page of "profile": a flame graph of self times over the table of functions. */
#include <inttypes.h>

#include "util/base/number.h"
#include "util/render/common/writers.h"
#include "util/render/html/page.h"
#include "util/stats/stats.h"

static void add_facts(struct flame *flame, const struct result *result)
{
	struct untimed_calls untimed = untimed_calls_of(result);

	flame_add_fact(flame, "Kernel", "%s", result->kernel);
	flame_add_fact(flame, "Elapsed", "%s", format_duration(result->elapsed_ns).text);
	flame_add_fact(flame, "Functions", "%zu", result->series.count);
	if (result->tracer_cost_ns)
		flame_add_fact(flame, "Tracer cost per call", "%s",
			       format_duration(result->tracer_cost_ns).text);
	flame_add_fact(flame, "Missed", "%" PRIu64, untimed.missed);
	flame_add_fact(flame, "Unfinished", "%" PRIu64, untimed.unfinished);
	flame_add_fact(flame, "Lost events", "%" PRIu64, result->lost_events);
	if (*result->cut_short.text)
		flame_add_fact(flame, "Cut short", "%s", result->cut_short.text);
}

int profile_page_write(FILE *out, const struct document *document)
{
	static const enum figure shown[] = { FIGURE_TOTAL, FIGURE_SELF, FIGURE_COUNT, FIGURE_AVG,
					     FIGURE_MIN,   FIGURE_P50,	FIGURE_P99,   FIGURE_MAX };
	struct flame_column columns[ARRAY_SIZE(shown) + 2] = { { "function", FLAME_NAME } };
	const struct result *result = document->result;
	scoped(flame_clear) struct flame flame = {};

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		columns[i + 1] =
			(struct flame_column){ figures[shown[i]].name,
					       shown[i] == FIGURE_COUNT ? FLAME_COUNT : FLAME_NS };
	add_facts(&flame, result);
	flame_add_view(&flame, "Time", &result->stacks, FLAME_NS, columns);
	vec_for_each(series, &result->series) {
		struct flame_cell cells[ARRAY_SIZE(shown) + 1] = { { series->name } };

		for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
			cells[i + 1].number = figure_of(shown[i], series);
		flame_add_row(&flame, cells);
	}
	return flame_write(out, &flame, "ptool profile");
}
