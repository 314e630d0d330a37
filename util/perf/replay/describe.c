/* What a report says besides its sums. */
#include "util/perf/replay/attribution.h"

#include <string.h>

#include "util/base/macros.h"

static int describe_events(struct report *report, const struct recording *recording)
{
	vec_for_each(from, &recording->events) {
		struct report_event *event;

		if (report_reach_event(report, (*from)->index))
			return -ENOMEM;
		event = &report->events.items[(*from)->index];
		event->name = (*from)->name;
		event->unit = (*from)->unit;
		event->scale = (*from)->scale;
		event->leader = (*from)->leader;
		event->synthesised = (*from)->synthesised;
	}
	return 0;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct report_binary *a = left, *b = right;

	return COMPARE(b->changed, a->changed) ?: strcmp(a->path, b->path);
}

static int list_unresolved(struct report *report, const struct binaries *binaries)
{
	map_for_each(entry, &binaries->by_hash) {
		const struct binary *binary = entry->value;
		struct report_binary unresolved = {
			binary->identity.kind == BINARY_KERNEL ? binary->name : binary_path(binary),
			binary->problem,
			binary->changed,
		};

		if (binary->sampled && binary->problem && vec_push(&report->unresolved, unresolved))
			return -ENOMEM;
	}
	vec_sort(&report->unresolved, compare_binaries);
	return 0;
}

int describe_recording(struct report *report, const struct reader *reader,
		       const struct binaries *binaries)
{
	int err;

	report->kernel = reader->recording.kernel;
	report->unfinished = reader->unfinished;
	report->damage = reader->damage[0] ? reader->damage : NULL;
	report->damage_position = reader->damage_position;
	err = describe_events(report, &reader->recording);
	if (err)
		return err;
	return list_unresolved(report, binaries);
}
