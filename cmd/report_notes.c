/* What "ptool report" tells the user beside its output. */
#include "cmd/report.h"
#include "util/base/log.h"

/* Binaries that are merely missing get this many lines; a changed one always gets its own. */
#define MISSING_NOTES_MAX 5

void report_note_reading(const struct reader *reader, const char *name)
{
	if (reader->damage[0])
		log_note("%s: damaged at byte %lu: %s; showing what could be read", name,
			 reader->damage_position, reader->damage);
	if (reader->unfinished)
		log_note("%s: the recording was not finished; showing what was written", name);
	if (reader->unknown_records)
		log_note("%s: %lu records of no known type or event were left out", name,
			 reader->unknown_records);
}

static void note_binaries(const struct report *report)
{
	size_t missing = 0;

	vec_for_each(binary, &report->unresolved) {
		if (binary->changed || ++missing <= MISSING_NOTES_MAX || log_is_verbose())
			log_note("no symbols for %s: %s", binary->path, binary->problem);
	}
	if (missing > MISSING_NOTES_MAX && !log_is_verbose())
		log_note("no symbols for %zu more binaries; -v names them",
			 missing - MISSING_NOTES_MAX);
}

static void note_samples(const struct report *report, enum format format)
{
	const struct report_filter *filter = &report->options.filter;
	size_t sampled = 0;

	vec_for_each(event, &report->events)
		sampled += !!event->samples;
	if (report->lost)
		log_note(
			"%lu samples were lost while recording; raise -m if record said that the ring was full",
			report->lost);
	if (!sampled && !report->counters.totals.count)
		log_note("%s has no samples%s", report->source,
			 filter->times.count ? " within --time; -D lists their times" : "");
	if (sampled && !report->table.rows.count)
		log_note("no sample passes the filters; a report without them shows the names");
	if (report->options.by_socket && report->sockets.count && report->sockets.items[0] < 0)
		log_note(
			"socket -1 holds what has no CPU or topology in the file; perf records the CPU with --sample-cpu");
	if (format == FORMAT_FOLDED && sampled > 1 && !report->options.event)
		log_note("these are the stacks of '%s'; --event chooses another",
			 report->main->name);
}

/* Says why the stacks of the main event are shallow, if they are. */
static void note_stacks(const struct report *report, const struct recording *recording)
{
	const struct recorded_event *event;

	if (!report_needs_chains(&report->options) || !report->main)
		return;
	event = recording->events.items[report->main - report->events.items];
	if (event->synthesised)
		return;
	if (!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		log_note("the samples have no call chains; record with -g");
	else if (event->attr.exclude_callchain_user && !event->attr.exclude_user &&
		 !attr_copies_stacks(&event->attr))
		log_note(
			"the call chains have no user part, and LBR is not read; record with --call-graph dwarf");
}

void report_note_sums(const struct report *report, const struct recording *recording,
		      enum format format)
{
	note_binaries(report);
	note_samples(report, format);
	note_stacks(report, recording);
}
