/* "ptool check": what this kernel and this user can do, and the remedy for each gap. */
#include <sys/utsname.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/error.h"
#include "util/base/text.h"
#include "util/bpf/latency.h"
#include "util/bpf/prog.h"
#include "util/perf/counters/open.h"
#include "util/ftrace/engine.h"
#include "util/perf/intel_pt/intel_pt.h"
#include "util/model/result_json.h"
#include "util/sys/outfile.h"
#include "util/state/state.h"

#define NAME_WIDTH 16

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

static const struct ability {
	const char *name;
	int (*check)(void);
	const char *use;
	const char *heading; /* of the section that it opens */
} abilities[] = {
	{ "ftrace", ftrace_check, "trace, profile and latency", "Engines" },
	{ "fentry", check_fentry, "latency -b" },
	{ "kprobe", check_kprobe, "latency -b, for the functions that fentry refuses" },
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
};

static void print_ability(FILE *out, const struct ability *ability)
{
	bool works = ability->check() == 0;

	if (ability->heading)
		fprintf(out, "\n%s\n", ability->heading);
	fprintf(out, "  %-*s %-4s ", NAME_WIDTH, ability->name, works ? "yes" : "no");
	text_print(out, 0, works ? ability->use : error_message());
	fputc('\n', out);
}

static void write_text(FILE *out, const char *kernel, int cleared)
{
	fprintf(out, "Linux %s, user id %u\n", kernel, geteuid());
	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++)
		print_ability(out, &abilities[i]);
	fputs("\nLeftovers of killed runs: ", out);
	if (geteuid())
		fputs("not looked for; \"sudo ptool check\" clears them\n", out);
	else if (cleared)
		fprintf(out, "cleared those of %d\n", cleared);
	else
		fputs("none cleared\n", out);
}

static int write_json(FILE *out, const char *kernel, int cleared)
{
	json_t *result = json_head(RESULT_CHECK), *all = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(abilities); i++) {
		json_t *one = json_object();
		int err = abilities[i].check();

		json_put(&one, "works", json_boolean(!err));
		if (err)
			json_put(&one, "reason", json_text(error_message()));
		json_put(&all, abilities[i].name, one);
	}
	json_put(&result, "kernel", json_text(kernel));
	json_put(&result, "features", all);
	json_put(&result, "cleared_runs", json_count(cleared));
	return json_write_line(out, result);
}

static int check(const struct output_options *output)
{
	guarded(outfile_close) struct outfile *file = NULL;
	int err = outfile_open(output->path, OUTFILE_WHOLE, &file), cleared;
	struct utsname system;

	if (err)
		return err;
	/* First, or a dead run's tracer would look like someone else's. */
	cleared = state_recover();
	if (cleared < 0)
		return cleared;
	uname(&system);
	if (output->format == FORMAT_JSON)
		err = write_json(outfile_stream(file), system.release, cleared);
	else
		write_text(outfile_stream(file), system.release, cleared);
	return err ?: outfile_commit(file);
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
	struct output_options output = {
		.allowed = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON),
	};

	return exit_status(options_parse(&argp, argc, argv, &output) ?: check(&output));
}
