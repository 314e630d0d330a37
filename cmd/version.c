/* ptool --version: the release, and the optional parts that this build lacks. */
#include "cmd/commands.h"
#include "util/bpf/latency.h"
#include "util/perf/intel_pt/intel_pt.h"
#include "util/symbols/debuginfod.h"

static bool decoder_is_built(void)
{
	return itrace_parse("y", &(struct itrace_options){}) == 0;
}

static const struct {
	const char *name;
	bool (*is_built)(void);
} parts[] = {
	{ "debuginfod", debuginfod_is_built },
	{ "Intel PT decoding", decoder_is_built },
	{ "BPF", latency_engine_is_built },
};

int print_version(void)
{
	puts("ptool " PTOOL_VERSION);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i].is_built())
			printf("built without %s\n", parts[i].name);
	}
	return exit_status(stdout_flush());
}
