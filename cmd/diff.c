/* ptool diff: compares two saved results, and gates on the change. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/model/result_json.h"
#include "util/stats/gate.h"

#define STATUS_GATE_FAILED 1

enum {
	KEY_FAIL_IF = OPTION_KEY_FIRST
};

struct diff {
	struct output_options output;
	struct comparison comparison;
	struct gate gate;
};

static void diff_clear(struct diff *diff)
{
	gate_clear(&diff->gate);
	comparison_clear(&diff->comparison);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct diff *diff = state->input;
	const char **names = diff->comparison.names;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &diff->output;
		return 0;
	case KEY_FAIL_IF:
		return option_check(gate_add_rules(&diff->gate, arg), "--fail-if", arg);
	case ARGP_KEY_ARG:
		if (state->arg_num < SIDES)
			names[state->arg_num] = arg;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != SIDES)
			return fail(EINVAL, "diff takes two results: ptool diff OLD.json NEW.json");
		if (strcmp(names[OLD], "-") == 0 && strcmp(names[NEW], "-") == 0)
			return fail(EINVAL, "only one result can be stdin; name a file too");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp diff_argp = {
	.options =
		(const struct argp_option[]){
			{ "fail-if", KEY_FAIL_IF, "RULE", 0,
			  "exit 1 if a change is past a bound and beyond noise: 'p99>+10%'" },
			{},
		},
	.parser = parse_option,
	.args_doc = "OLD.json NEW.json",
	.doc = "Compare two saved results of latency or profile. Measure with --repeat, so that a "
	       "change can be told from noise.",
	.children = (const struct argp_child[]){ { &output_argp }, {} },
};

static int refuse_overwrite(const char *output, const char *input)
{
	struct stat out, in;

	if (output && stat(output, &out) == 0 && stat(input, &in) == 0 && S_ISREG(in.st_mode) &&
	    out.st_dev == in.st_dev && out.st_ino == in.st_ino)
		return fail(EINVAL, "-o '%s' would replace a result being compared; choose another",
			    output);
	return 0;
}

static int compare(struct diff *diff)
{
	struct comparison *comparison = &diff->comparison;
	int err;

	for (enum side side = OLD; side < SIDES; side++) {
		const char *path = comparison->names[side];

		err = refuse_overwrite(diff->output.path, path);
		if (err)
			return err;
		err = json_read_file(path, &comparison->results[side]);
		if (err)
			return err;
	}
	err = comparison_make(comparison);
	if (err)
		return err;
	return gate_apply(&diff->gate, comparison);
}

static int write_comparison(const struct diff *diff)
{
	const struct output_config config = { RESULT_DIFF, diff->output.format, diff->output.path };
	const struct document document = { .comparison = &diff->comparison, .gate = &diff->gate };
	guarded(output_close) struct output *output = NULL;
	int err = output_open(&config, &output);

	if (err)
		return err;
	return output_write(output, document);
}

int cmd_diff(int argc, char **argv)
{
	scoped(diff_clear) struct diff diff = { .output.kind = RESULT_DIFF };
	int err = options_parse(&diff_argp, argc, argv, &diff);

	if (!err)
		err = compare(&diff);
	/* The status is the gate's even if the reader of the output goes away. */
	signal(SIGPIPE, SIG_IGN);
	if (!err)
		err = write_comparison(&diff);
	if (exit_status(err))
		return STATUS_FAILURE;
	if (!diff.gate.failures.count)
		return 0;
	if (diff.output.path)
		log_note("the gate failed; %s says why", diff.output.path);
	return STATUS_GATE_FAILED;
}
