/* What the user is told on stderr after a decoding. */
#include "util/perf/intel_pt/decoding.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/log.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void note_missing(const char *path)
{
	if (!strcmp(path, PERFDATA_KERNEL_NAME))
		log_note(
			"the trace runs through %s, whose code is in no file; the u modifier leaves the kernel out",
			path);
	else
		log_note("the trace runs through %s, whose code is missing or has changed", path);
}

static void note_losses(const struct intel_pt *pt, const struct intel_pt_totals *totals)
{
	/* A snapshot opens wherever the ring happened to be, which is no loss. */
	if (totals->errors || (totals->skipped_bytes && !pt->config.is_snapshot))
		log_note("skipped %" PRIu64 " of %" PRIu64 " bytes of the Intel PT trace (%.1f%%), "
			 "after %" PRIu64 " error%s%s",
			 totals->skipped_bytes, totals->trace_bytes,
			 100.0 * (double)totals->skipped_bytes / (double)totals->trace_bytes,
			 totals->errors, plural(totals->errors),
			 pt->options.show_errors ? "" : "; the letter e of --itrace lists them");
	for (size_t i = 0; i < totals->missing_count; i++)
		note_missing(totals->missing[i]);
	if (totals->gaps)
		log_note("the trace has %" PRIu64 " gap%s where the AUX area was full; "
			 "record with a larger one, as in -m,64M",
			 totals->gaps, plural(totals->gaps));
	if (totals->overflows)
		log_note("the trace has %" PRIu64 " overflow%s, in which the processor skipped "
			 "instructions; a higher cyc_thresh makes them rarer",
			 totals->overflows, plural(totals->overflows));
}

void note_outcome(const struct intel_pt *pt, const struct intel_pt_totals *totals, bool saw_cyc,
		  uint64_t sampled_cycles)
{
	uint64_t unsampled = totals->cycles - sampled_cycles;

	note_losses(pt, totals);
	if (!totals->trace_bytes)
		log_note("the Intel PT trace is empty");
	else if (pt->options.cycles && !saw_cyc)
		log_note("the Intel PT trace has no CYC packets, so it gives no cycles; "
			 "record with -e intel_pt/cyc/u");
	else if (pt->options.cycles && pt->options.interval && unsampled > totals->cycles / 10)
		log_note("%" PRIu64 " of the trace's %" PRIu64 " cycles come after the last "
			 "sample; --itrace=y0ns samples every instruction",
			 unsampled, totals->cycles);
}
