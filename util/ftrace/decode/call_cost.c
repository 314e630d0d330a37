#include "util/ftrace/decode/call_cost.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/base/macros.h"

#define GAPS_MIN 8
/* Sorting is slow, so an estimate serves for at most this many calls. */
#define REFRESH_CALLS 16384

static void add_gap(struct record_gaps *gaps, uint64_t ns)
{
	gaps->ns[gaps->seen++ % CALL_COST_GAPS] = MIN(ns, UINT32_MAX);
}

static bool is_entry(enum record_kind kind)
{
	return kind == RECORD_ENTRY || kind == RECORD_ENTRY_FROM;
}

void call_cost_observe(struct call_cost *cost, const struct ftrace_layout *layout,
		       struct page_cursor at, uint64_t until_ns)
{
	enum record_kind kind = layout_kind(layout, at.record);
	uint64_t time_ns = at.time_ns;

	while (time_ns <= until_ns && page_next(&at)) {
		enum record_kind next = layout_kind(layout, at.record);

		if (is_entry(kind) && next == RECORD_EXIT)
			add_gap(&cost->inside, at.time_ns - time_ns);
		else if (kind == RECORD_EXIT && is_entry(next))
			add_gap(&cost->between, at.time_ns - time_ns);
		kind = next;
		time_ns = at.time_ns;
	}
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Not the minimum, which on a real processor is a lucky case, and can be 0 after an interrupt. */
static uint32_t lower_quartile(const struct record_gaps *gaps)
{
	size_t count = MIN(gaps->seen, CALL_COST_GAPS);
	uint32_t sorted[CALL_COST_GAPS];

	memcpy(sorted, gaps->ns, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), ascending);
	return sorted[count / 4];
}

uint64_t call_cost_estimate(struct call_cost *cost)
{
	uint64_t seen = cost->inside.seen;

	if (seen >= cost->due && MIN(seen, cost->between.seen) >= GAPS_MIN) {
		cost->ns = (uint64_t)lower_quartile(&cost->inside) + lower_quartile(&cost->between);
		cost->due = seen + MIN(seen, REFRESH_CALLS);
	}
	return cost->ns;
}
