/* ptool diff: compares two saved results, and gates on the change. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/model/result_json.h"
#include "util/render/diff.h"
#include "util/sys/outfile.h"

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
	       "change can be told from noise.\vFormats: text, json.",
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

	for (enum side side = OLD; side < SIDES; side++) {
		const char *path = comparison->names[side];
		int err = refuse_overwrite(diff->output.path, path);

		err = err ?: json_read_file(path, &comparison->results[side]);
		if (err)
			return err;
	}
	return comparison_make(comparison) ?: gate_apply(&diff->gate, comparison);
}

static int write_result(const struct diff *diff)
{
	guarded(outfile_close) struct outfile *file = NULL;
	int err = outfile_open(diff->output.path, OUTFILE_WHOLE, &file);

	if (err)
		return err;
	if (diff->output.format == FORMAT_JSON)
		err = diff_write_json(outfile_stream(file), &diff->comparison, &diff->gate);
	else
		err = diff_write_text(outfile_stream(file), &diff->comparison, &diff->gate,
				      outfile_wants_colour(file));
	return err ?: outfile_commit(file);
}

int cmd_diff(int argc, char **argv)
{
	scoped(diff_clear) struct diff diff = {
		.output.allowed = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON),
	};
	int err = options_parse(&diff_argp, argc, argv, &diff) ?: compare(&diff);

	/* The status is the gate's even if the reader of the output goes away. */
	signal(SIGPIPE, SIG_IGN);
	if (exit_status(err ?: write_result(&diff)))
		return STATUS_FAILURE;
	if (diff.gate.failures.count && diff.output.path)
		log_note("the gate failed; %s says why", diff.output.path);
	return diff.gate.failures.count ? STATUS_GATE_FAILED : 0;
}
