/* The text of "report". */
#include "util/base/text.h"
#include "util/perf/report/report.h"
#include "util/render/text/parts.h"

/* Loss, damage and changed binaries are in the text itself, for readers who never see stderr. */
static void write_head(FILE *out, const struct report *report)
{
	fprintf(out, "# Total Lost Samples: %lu\n", report->lost);
	if (report->damage)
		fprintf(out, "# Damaged at byte %lu: %s\n", report->damage_position,
			report->damage);
	vec_for_each(binary, &report->unresolved) {
		if (!binary->changed)
			continue;
		fputs("# No symbols for ", out);
		text_print(out, 0, binary->path);
		fprintf(out, ": %s\n", binary->problem);
	}
}

int report_text_write(FILE *out, const struct document *document)
{
	const struct report *report = document->report;
	int err;

	write_head(out, report);
	if (report->options.interval_ns)
		err = report_write_intervals(out, report);
	else
		err = report_write_tables(out, report);
	if (err)
		return err;
	return report_write_counters(out, report);
}
