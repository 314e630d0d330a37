/* What each kind of result gives as a pprof profile. */
#include <inttypes.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/report/report.h"
#include "util/render/common/places.h"
#include "util/render/common/writers.h"
#include "util/render/export/pprof_file.h"

/* What a profile lacks is said in it, for readers who never see stderr. */
struct gaps {
	char text[1024];
};

static const char *describe_gaps(struct gaps *gaps, uint64_t lost, const char *what_else)
{
	if (!lost)
		return what_else;
	snprintf(gaps->text, sizeof(gaps->text), "%" PRIu64 " events were lost%s%s", lost,
		 what_else ? "; " : "", what_else ?: "");
	return gaps->text;
}

static int write_times(FILE *out, const struct result *result, const char *name,
		       const struct calltree *tree)
{
	const char *cut_short = *result->cut_short.text ? result->cut_short.text : NULL;
	const struct pprof_measure measure = { name, "nanoseconds", tree };
	struct gaps gaps;
	const struct pprof_profile profile = {
		.measures = &measure,
		.count = 1,
		.starts_with_task = result->kind == RESULT_PROFILE,
		.duration_ns = result->elapsed_ns,
		.comment = describe_gaps(&gaps, result->lost_events, cut_short),
	};

	return pprof_file_write(out, &profile);
}

int profile_pprof_write(FILE *out, const struct document *document)
{
	return write_times(out, document->result, "time", &document->result->stacks);
}

int latency_pprof_write(FILE *out, const struct document *document)
{
	scoped(calltree_clear) struct calltree tree = {};

	if (tail_stacks(document->result, &tree))
		return -ENOMEM;
	return write_times(out, document->result, "tail", &tree);
}

static const char *unit_of(const struct report_event *event)
{
	if (text_starts_with(event->name, "cpu-clock") ||
	    text_starts_with(event->name, "task-clock"))
		return "nanoseconds";
	return "count";
}

int report_pprof_write(FILE *out, const struct document *document)
{
	const struct report *report = document->report;
	autofree struct pprof_measure *measures =
		calloc(report->events.count + 1, sizeof(*measures));
	const struct calltree no_stacks = {};
	struct gaps gaps;
	struct pprof_profile profile = {
		.measures = measures,
		.starts_with_task = true,
		.comment = describe_gaps(&gaps, report->lost,
					 report->damage ? "the recording is damaged" : NULL),
	};

	if (!measures)
		return fail_nomem();
	vec_for_each(event, &report->events) {
		if (event == report->main)
			profile.shown_first = profile.count;
		if (event->samples)
			measures[profile.count++] =
				(struct pprof_measure){ event->name, unit_of(event),
							&event->stacks };
	}
	if (!profile.count)
		measures[profile.count++] =
			(struct pprof_measure){ "samples", "count", &no_stacks };
	return pprof_file_write(out, &profile);
}
