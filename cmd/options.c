#include "cmd/options.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/text.h"

#define BUFFER_MIN (UINT64_C(8) << 10)
#define BUFFER_MAX (UINT64_C(4) << 30)

enum {
	KEY_FORMAT = 0x180
};

int option_check(int err, const char *option, const char *value)
{
	if (err)
		return fail_context(err, "%s '%s'", option, value);
	return 0;
}

static error_t parse_buffer(int key, char *arg, struct argp_state *state)
{
	uint64_t *bytes = state->input;
	int err;

	if (key != 'm')
		return ARGP_ERR_UNKNOWN;
	err = parse_size(arg, 1, bytes);
	if (!err && (*bytes < BUFFER_MIN || *bytes > BUFFER_MAX))
		err = fail(ERANGE, "expected a size from %s to %s, with its unit",
			   format_size(BUFFER_MIN).text, format_size(BUFFER_MAX).text);
	return option_check(err, "-m", arg);
}

const struct argp buffer_argp = {
	.options =
		(const struct argp_option[]){
			{ "buffer-size", 'm', "SIZE", 0, "ring buffer per CPU, such as 8M" },
			{},
		},
	.parser = parse_buffer,
};

int output_options_choose(struct output_options *output)
{
	return format_choose(output->format_name, output->path, renderer_formats(output->kind),
			     &output->format);
}

static error_t parse_output(int key, char *arg, struct argp_state *state)
{
	struct output_options *output = state->input;

	switch (key) {
	case 'o':
		output->path = arg;
		return 0;
	case KEY_FORMAT:
		output->format_name = text_trim(arg);
		return 0;
	case ARGP_KEY_END:
		return output_options_choose(output);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static char *list_formats(int key, const char *text, void *input)
{
	const struct output_options *output = input;

	if (key != KEY_FORMAT || !output)
		return (char *)text;
	return text_format("%s (%s)", text, format_names(renderer_formats(output->kind)).text);
}

const struct argp output_argp = {
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0,
			  "write the result to FILE, whose extension sets the format" },
			{ "format", KEY_FORMAT, "FORMAT", 0, "write the result in FORMAT" },
			{},
		},
	.parser = parse_output,
	.help_filter = list_formats,
};

static error_t parse_common(int key, char *arg __attribute__((unused)), struct argp_state *state)
{
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->input;
		return 0;
	case 'v':
		log_set_verbose(true);
		return 0;
	case 'h':
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
		exit(exit_status(stdout_flush()));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct {
	options_reader *reader;
	void *context;
} diversion;

void options_divert(options_reader *reader, void *context)
{
	diversion.reader = reader;
	diversion.context = context;
}

int options_parse(const struct argp *argp, int argc, char **argv, void *input)
{
	static char name[32];
	const struct argp common = {
		.options =
			(const struct argp_option[]){
				{ "verbose", 'v', NULL, 0, "say what was resolved and attached",
				  -1 },
				{ "help", 'h', NULL, 0, "print this help", -1 },
				{},
			},
		.parser = parse_common,
		.children = (const struct argp_child[]){ { argp }, {} },
	};
	int err;

	if (diversion.reader)
		exit(diversion.reader(diversion.context, &common));
	snprintf(name, sizeof(name), "ptool %s", argv[0]);
	argv[0] = name;
	argp_err_exit_status = STATUS_FAILURE;
	err = argp_parse(&common, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, input);
	if (err > 0)
		return fail(err, "cannot read the options: %m");
	return err;
}
