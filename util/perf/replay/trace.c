/* Hands an instruction trace to its decoder, and the decoder's samples to the report. */
#include "util/perf/replay/parts.h"

#include "util/base/error.h"
#include "util/base/log.h"

/* A trace that was not asked for must not stand in the way of the ordinary samples. */
static int drop_if_unasked(struct replay_trace *trace, int err)
{
	if (!err || trace->asked || err == -ENOMEM || err == -E2BIG)
		return err;
	log_note("the instruction trace is left out: %s", error_message());
	intel_pt_destroy(take_ptr(trace->decoder));
	return 0;
}

static int begin(struct replay_trace *trace, const struct attribution *attribution,
		 const struct record_auxtrace_info *info)
{
	if (info->type != AUXTRACE_INTEL_PT)
		return fail(ENOTSUP, "it is not Intel PT, the only kind that ptool decodes");
	if (attribution->report->options.filter.times.count)
		return fail(ENOTSUP, "--time cannot cut an instruction trace; use -I");
	return intel_pt_create(attribution->machine->binaries.recording, trace->asked,
			       &trace->decoder);
}

int replay_trace_take(struct replay_trace *trace, const struct attribution *attribution,
		      const struct record *record)
{
	int err = 0;

	if (record->header->type == RECORD_AUXTRACE_INFO && !trace->decoder)
		err = begin(trace, attribution, (const void *)record->header);
	if (!err && trace->decoder)
		err = intel_pt_record(trace->decoder, record);
	return drop_if_unasked(trace, err);
}

static int describe_trace(struct report *report, const struct intel_pt_totals *totals)
{
	const struct report_figure figures[] = {
		{ "trace_bytes", totals->trace_bytes },
		{ "skipped_bytes", totals->skipped_bytes },
		{ "instructions", totals->instructions },
		{ "cycles", totals->cycles },
		{ "skipped_cycles", totals->skipped_cycles },
		{ "overflows", totals->overflows },
		{ "gaps", totals->gaps },
		{ "errors", totals->errors },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(figures); i++)
		err = vec_push(&report->trace_figures, figures[i]);
	for (size_t i = 0; !err && i < totals->missing_count; i++)
		err = vec_push(&report->trace_missing, totals->missing[i]);
	return err;
}

int replay_trace_decode(struct replay_trace *trace, struct attribution *attribution)
{
	struct intel_pt_totals totals = {};
	int err;

	if (!trace->decoder && trace->asked)
		return fail(EINVAL,
			    "it holds no Intel PT trace; record one with -e intel_pt/cyc/u");
	if (!trace->decoder)
		return 0;
	err = intel_pt_decode(trace->decoder, attribution->machine, &attribution->sink, &totals);
	if (err)
		return drop_if_unasked(trace, err);
	return describe_trace(attribution->report, &totals);
}
