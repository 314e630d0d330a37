/* Stands in for the decoder in a build without libipt. */
#include "util/perf/intel_pt/intel_pt.h"

#include "util/base/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int absent(void)
{
	return fail(ENOTSUP, "this ptool was built without libipt, which decodes Intel PT; "
			     "install libipt-dev (x86 only) and build it again, but not static");
}

int itrace_parse(const char *text, struct itrace_options *options)
{
	return absent();
}

int intel_pt_create(struct recording *recording, const struct itrace_options *options,
		    struct intel_pt **pt)
{
	return absent();
}

void intel_pt_destroy(struct intel_pt *pt)
{
}

int intel_pt_record(struct intel_pt *pt, const struct record *record)
{
	return absent();
}

int intel_pt_decode(struct intel_pt *pt, const struct machine *machine, struct sample_sink *sink,
		    struct intel_pt_totals *totals)
{
	return absent();
}
