/* Stands in for the decoder in a build without libipt. */
#include "util/intel_pt/intel_pt.h"

#include "util/base/error.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int absent(void)
{
	return fail(ENOTSUP, "this ptool was built without libipt, which decodes Intel PT; "
			     "install libipt-dev (x86 only) and build it again");
}

int itrace_parse(const char *text, struct itrace_options *options)
{
	return absent();
}

int intel_pt_create(const uint64_t *info, size_t words, struct intel_pt **trace)
{
	return absent();
}

/* There is never a trace to call the rest with. */
void intel_pt_destroy(struct intel_pt *trace)
{
}

bool intel_pt_add_event(struct intel_pt *trace, uint32_t type, uint64_t config)
{
	return false;
}

int intel_pt_add_data(struct intel_pt *trace, const struct intel_pt_data *data)
{
	return absent();
}

int intel_pt_add_switch(struct intel_pt *trace, const struct intel_pt_switch *change)
{
	return absent();
}

int intel_pt_decode(struct intel_pt *trace, int fd, const struct itrace_options *options,
		    const struct intel_pt_client *client, struct intel_pt_account *account)
{
	return absent();
}
