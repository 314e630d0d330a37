/* The side jobs of replay.c, each in a file of its own. */
#pragma once

#include "util/perf/intel_pt/intel_pt.h"
#include "util/perf/replay/attribution.h"
#include "util/perf/replay/order.h"

/* counts.c: what counters have counted. */

/* Adds the values of a PERF_RECORD_READ to the report. Its intervals begin at origin_ns. */
int counts_add_readings(struct report *report, const struct recording *recording,
			const struct record *record, uint64_t origin_ns);

/*
 * With PERF_SAMPLE_READ, each member of the group gets a sample of what it has counted since the
 * last one. This turns a copy of the record's sample into that of one value. Its period is 0 if
 * there is nothing to count.
 */
int counts_member_sample(const struct recording *recording, const struct record *record,
			 uint32_t index, struct sample *sample);

/* kallsyms_wait.c: kernel samples are postponed while another thread reads the kernel's symbols. */

/* Zeroed has not begun. */
struct kallsyms_wait {
	bool decided;
	bool running;
	uint64_t records; /* that were read meanwhile */
};

/* Whether to postpone a sample of the kernel. The first one starts the wait, if that helps. */
bool kallsyms_wait_postpones(struct kallsyms_wait *wait, const struct attribution *attribution,
			     const struct sample *sample);

/* Call it for each record while the wait is running. It ends the wait in due time. */
int kallsyms_wait_count_record(struct kallsyms_wait *wait, struct order *order);

/* Passes the postponed samples on. */
int kallsyms_wait_end(struct kallsyms_wait *wait, struct order *order);

/* trace.c: the recording's instruction trace. */

struct replay_trace {
	const struct itrace_options *asked; /* by --itrace; or NULL */
	struct intel_pt *decoder; /* NULL if there is no trace, or it is left out */
};

/* Takes each record that is no sample or reading. */
int replay_trace_take(struct replay_trace *trace, const struct attribution *attribution,
		      const struct record *record);

/* After the last record: adds the trace's samples, and its totals, to the report. */
int replay_trace_decode(struct replay_trace *trace, struct attribution *attribution);
