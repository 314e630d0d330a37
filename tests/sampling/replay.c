/*
 * Usage: replay PMU_ROOT EVENT ID RECORDS TRACE OUTPUT END...
 *
 * Records as "ptool record" does, but from a small ring in memory. It feeds that with the kernel's
 * records in one file, and with the Intel PT in another, a piece up to each END at a time.
 */
#include "tests/sampling/memory_ring.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/perf/sampling/collector.h"
#include "util/perf/sampling/pt.h"

#define RING_BYTES 512
#define AUX_BYTES 1024

enum argument {
	ARG_PMU_ROOT = 1,
	ARG_EVENT,
	ARG_ID,
	ARG_RECORDS,
	ARG_TRACE,
	ARG_OUTPUT,
	ARG_ENDS,
};

static int feed(struct collector *collector, char **argv)
{
	struct ring *ring = collector->rings.items;
	autofree char *records = NULL;
	autofree char *trace = NULL;
	size_t size = 0, at = 0;
	int err = file_read(argv[ARG_RECORDS], &records, &size);

	if (!err)
		err = file_read(argv[ARG_TRACE], &trace, NULL);
	while (!err && at < size) {
		const struct perf_event_header *record = (void *)(records + at);

		if (!memory_ring_put(ring, record))
			return fail(ENOSPC, "the ring was not emptied");
		collector_drain(collector);
		at += record->size;
	}
	at = 0;
	for (char **end = &argv[ARG_ENDS]; !err && *end; end++, at += size) {
		size = strtoul(*end, NULL, 10) - at;
		if (!memory_ring_put_trace(ring, trace + at, size))
			return fail(ENOSPC, "the AUX area was not emptied");
		collector_drain(collector);
		datafile_end_round(collector->file);
	}
	return err;
}

static int record(const struct plan *plan, struct ring *ring, char **argv)
{
	guarded(datafile_close) struct datafile *file = NULL;
	uint64_t id = strtoull(argv[ARG_ID], NULL, 10), other_id = id + 1;
	struct written_event events[] = {
		{ plan->tracer->attr, plan->tracer->counter->name, "", 1, 0, { &id, 1 } },
		{ plan->sideband->attr, plan->sideband->counter->name, "", 1, 1, { &other_id, 1 } },
	};
	struct sampling_totals totals = {};
	struct collector collector = { NULL, &totals, &(struct attachment){}, { ring, 1 } };
	int err = pt_check_clock(ring->control);

	if (err)
		return err;
	err = datafile_open(argv[ARG_OUTPUT], argv, &file);
	if (err)
		return err;
	pt_complete(argv[ARG_PMU_ROOT], plan->tracer->counter, &events[0].attr);
	err = datafile_begin(file, events, ARRAY_SIZE(events));
	if (err)
		return err;
	err = datafile_publish(file);
	if (err)
		return err;
	pt_describe(argv[ARG_PMU_ROOT], &events[0].attr, ring->control, false, file);
	collector.file = file;
	err = feed(&collector, argv);
	if (err)
		return err;
	return datafile_finish(file);
}

int main(int argc, char **argv)
{
	struct ring ring = memory_ring(RING_BYTES, AUX_BYTES);
	struct sampling_options options = {};
	scoped(plan_clear) struct plan plan = {};
	int err = argc > ARG_ENDS ? 0 : fail(EINVAL, "too few arguments");

	/* The clock of tests/harness/pt. */
	ring.control->cap_user_time_zero = 1;
	ring.control->time_shift = 31;
	ring.control->time_mult = 894784853;
	ring.control->time_zero = 1000;
	if (!err)
		err = counters_parse(argv[ARG_PMU_ROOT], argv[ARG_EVENT], &options.events);
	if (!err)
		err = plan_make(&plan, &options, &(struct tasks){ .scope = TASKS_COMMAND },
				&(struct cpuset){ { 1 } });
	if (!err)
		err = record(&plan, &ring, argv);
	if (err)
		fprintf(stderr, "%s\n", error_message());
	counters_clear(&options.events);
	free(ring.control);
	return err != 0;
}
