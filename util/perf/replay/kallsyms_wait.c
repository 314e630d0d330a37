/* Keeps a report busy with other samples while the kernel prints its symbols. */
#include "util/perf/replay/parts.h"

#include "util/base/macros.h"

/*
 * The kernel takes about as long to print its symbols as ptool takes over this many records. The
 * wait ends by this count, and not when the symbols are there, so that results repeat.
 */
#define WAIT_RECORDS SIZE_OR_FUZZED(500000, 50)

/* A thread's row has the name of its last sample, so there the order matters. */
static bool can_help(const struct attribution *attribution, const struct sample *sample)
{
	return attribution->needs_sym && !sample->user_words &&
	       !report_sorts_by(&attribution->report->options, SORT_PID);
}

bool kallsyms_wait_postpones(struct kallsyms_wait *wait, const struct attribution *attribution,
			     const struct sample *sample)
{
	if (!wait->decided && can_help(attribution, sample))
		wait->running = machine_read_kallsyms_ahead(attribution->machine, sample);
	wait->decided = true;
	return wait->running;
}

int kallsyms_wait_count_record(struct kallsyms_wait *wait, struct order *order)
{
	if (++wait->records < WAIT_RECORDS)
		return 0;
	return kallsyms_wait_end(wait, order);
}

int kallsyms_wait_end(struct kallsyms_wait *wait, struct order *order)
{
	wait->decided = true;
	wait->running = false;
	return order_resume(order);
}
