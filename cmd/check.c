/* "ptool check": what this kernel and this user can do, and the remedy for each gap. */
#include <string.h>
#include <sys/utsname.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/bpf/latency.h"
#include "util/bpf/prog.h"
#include "util/ftrace/engine.h"
#include "util/model/check.h"
#include "util/perf/counters/open.h"
#include "util/perf/intel_pt/intel_pt.h"
#include "util/state/state.h"
#include "util/symbols/debuginfod.h"

static int check_fentry(void)
{
	return latency_feature_check(FEATURE_FENTRY);
}

static int check_kprobe(void)
{
	return latency_feature_check(FEATURE_KPROBE);
}

static int check_uprobe(void)
{
	return latency_feature_check(FEATURE_UPROBE);
}

static int check_tracepoint(void)
{
	return latency_feature_check(FEATURE_TRACEPOINT);
}

static int check_decoder(void)
{
	return itrace_parse("y", &(struct itrace_options){});
}

static const struct ability_test {
	const char *name;
	int (*check)(void);
	const char *use;
	const char *heading; /* of the section that it opens */
} tests[] = {
	{ "ftrace", ftrace_check, "trace, profile and latency", "Engines" },
	{ "fentry", check_fentry, "latency -b, where the kernel does not preempt" },
	{ "kprobe", check_kprobe, "latency -b, where it does, and for what fentry refuses" },
	{ "uprobe", check_uprobe, "latency of user functions" },
	{ "tracepoint", check_tracepoint, "latency between two events" },
	{ "bpf-programs", prog_check, "profile --prog and latency --prog" },
	{ "pmu", available_hardware_events, "cycles and other hardware events", "Counters" },
	{ "software", available_software_events, "cpu-clock and other software events" },
	{ "kernel-samples", available_kernel_sampling, "record samples the kernel too" },
	{ "all-cpus", available_cpu_sampling, "record -a and -C" },
	{ "without-root", available_sampling_without_root,
	  "any user can record their own command" },
	{ "intel-pt", available_intel_pt, "recording Intel PT traces" },
	{ "intel-pt-decode", check_decoder, "report --itrace" },
	{ "debuginfod", debuginfod_check, "debug files from the servers in DEBUGINFOD_URLS",
	  "Symbols" },
};

static void check_result_clear(struct check_result *result)
{
	vec_for_each(ability, &result->abilities)
		free(ability->problem);
	vec_free(&result->abilities);
}

static int add_ability(struct check_result *result, const struct ability_test *test)
{
	struct ability *ability = vec_add(&result->abilities);

	if (!ability)
		return -ENOMEM;
	*ability = (struct ability){ test->name, test->use, test->heading };
	if (test->check() == 0)
		return 0;
	ability->problem = strdup(error_message());
	return ability->problem ? 0 : fail_nomem();
}

static int add_abilities(struct check_result *result)
{
	struct progress progress = { .total = ARRAY_SIZE(tests) };
	PROGRESS_STEP(&progress, "trying each feature");

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		progress.done = i;
		if (add_ability(result, &tests[i]))
			return -ENOMEM;
	}
	return 0;
}

static int check(const struct output_options *options)
{
	const struct output_config config = { RESULT_CHECK, options->format, options->path };
	scoped(check_result_clear) struct check_result result = { .user = geteuid() };
	guarded(output_close) struct output *output = NULL;
	int err = output_open(&config, &output);
	struct utsname system;

	if (err)
		return err;
	/* First, or a dead run's tracer would look like someone else's. */
	result.cleared_runs = state_recover();
	if (result.cleared_runs < 0)
		return result.cleared_runs;
	uname(&system);
	result.kernel = system.release;
	if (add_abilities(&result))
		return -ENOMEM;
	latency_default_probe(&result.default_probe, &result.default_probe_reason);
	return output_write(output, (struct document){ .check = &result });
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG)
		return fail(EINVAL, "check takes no argument; leave out '%s'", arg);
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = state->input;
	return 0;
}

int cmd_check(int argc, char **argv)
{
	const struct argp argp = {
		.parser = parse_option,
		.doc = "Say what this kernel and this user can do, and clear what killed runs left.",
		.children = (const struct argp_child[]){ { &output_argp }, {} },
	};
	struct output_options output = { .kind = RESULT_CHECK };
	int err = options_parse(&argp, argc, argv, &output);

	if (!err)
		err = check(&output);
	return exit_status(err);
}
