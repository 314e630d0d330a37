/* ptool record: samples, counter readings and Intel PT into a perf.data. */
#include <inttypes.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/record_options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/perf/machine/binary.h"

struct recorder {
	struct record_request request;
	struct datafile *file;
	struct sampling_totals totals;
};

static void recorder_clear(struct recorder *record)
{
	datafile_close(record->file);
	record_request_clear(&record->request);
}

static void tell_losses(const struct sampling_totals *totals)
{
	if (totals->lost)
		log_note("lost %" PRIu64
			 " records, since the ring of %s was full; raise -m, or sample less often",
			 totals->lost, format_size(totals->ring_bytes).text);
	if (totals->dropped)
		log_note("the kernel dropped %" PRIu64
			 " records, though the ring had room; a larger -m would not help",
			 totals->dropped);
	if (totals->lost_uncounted)
		log_note("the last records may be lost, since the ring of %s was full; "
			 "raise -m, or use Linux 6.0, which counts them",
			 format_size(totals->ring_bytes).text);
	if (totals->trace_gaps)
		log_note("the trace has %" PRIu64
			 " gaps, since its buffer of %s was full; raise it with -m ,SIZE",
			 totals->trace_gaps, format_size(totals->aux_bytes).text);
	if (totals->throttles)
		log_note("the kernel paused sampling %" PRIu64
			 " times; sample less often, or raise kernel.perf_event_max_sample_rate",
			 totals->throttles);
}

static int summarise(void *context, struct result *result __attribute__((unused)),
		     bool last __attribute__((unused)))
{
	const struct recorder *record = context;
	const struct sampling_totals *totals = &record->totals;
	const char *path = record->request.path;
	char readings[48] = "", trace[48] = "";

	if (totals->readings)
		snprintf(readings, sizeof(readings), ", %" PRIu64 " readings", totals->readings);
	if (totals->aux_bytes)
		snprintf(trace, sizeof(trace), ", %" PRIu64 " bytes of trace", totals->trace_bytes);
	tell_losses(totals);
	log_note("wrote %" PRIu64 " samples%s%s to %s (%.3f MB)", totals->samples, readings, trace,
		 strcmp(path, "-") == 0 ? "stdout" : path,
		 (double)datafile_size(record->file) / 1e6);
	if (!record->request.keeps_no_builds && datafile_path(record->file) &&
	    keep_builds(datafile_path(record->file)))
		log_note("the binaries were not all kept: %s; report before they are rebuilt",
			 error_message());
	return 0;
}

int cmd_record(int argc, char **argv)
{
	scoped(recorder_clear) struct recorder record = {};
	guarded(engine_destroy) struct engine *engine = NULL;
	struct record_request *request = &record.request;
	int err = record_request_parse(argc, argv, request);

	request->run.deliver = summarise;
	request->run.context = &record;
	if (!err)
		err = datafile_open(request->path, argv, &record.file);
	if (!err)
		err = sampling_create(&request->sampling, &request->run.tasks, record.file,
				      &record.totals, &engine);
	if (!err)
		err = run_engine(&request->run, engine);
	return run_exit_status(&request->run, err);
}
