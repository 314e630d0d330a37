#include "util/perf/intel_pt/timeline.h"

#include "util/base/macros.h"

static int compare_entries(const void *left, const void *right)
{
	const struct timeline_entry *a = left, *b = right;

	if (a->subject != b->subject)
		return COMPARE(a->subject, b->subject);
	/* Of two switches at one time, the one that names a task sorts last, and so holds. */
	return COMPARE(a->when, b->when) ?: COMPARE(a->tid, b->tid);
}

void timeline_sort(timeline *line)
{
	vec_sort(line, compare_entries);
}

/* The index of the first entry that sorts after (subject, when). */
static size_t timeline_split(const timeline *line, int32_t subject, uint64_t when)
{
	size_t low = 0, high = line->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct timeline_entry *item = &line->items[middle];

		if (item->subject < subject || (item->subject == subject && item->when <= when))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct timeline_entry *timeline_last(const timeline *line, int32_t subject, uint64_t when)
{
	size_t i = timeline_split(line, subject, when);

	return i && line->items[i - 1].subject == subject ? &line->items[i - 1] : NULL;
}

const struct timeline_entry *timeline_next(const timeline *line, int32_t subject, uint64_t when)
{
	size_t i = timeline_split(line, subject, when);

	return i < line->count && line->items[i].subject == subject ? &line->items[i] : NULL;
}
