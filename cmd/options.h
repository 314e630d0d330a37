/* The options that subcommands share, as argp children. */
#pragma once

#include <argp.h>

#include "cmd/commands.h"
#include "util/render/output.h"
#include "util/run/run.h"

/* Keys of long-only options start here in a subcommand's own table. */
#define OPTION_KEY_FIRST 0x200

/* COMMAND..., -p, --tid, --inherit, --no-inherit, -a, -C, -D and -d. Its input: struct run. */
extern const struct argp target_argp;

/* The same, and --cgroup. */
extern const struct argp target_cgroup_argp;

/* -m. Its input: a uint64_t of bytes per CPU, which stays 0 without the option. */
extern const struct argp buffer_argp;

struct output_options {
	enum result_kind kind; /* set by the subcommand; it decides which formats there are */
	const char *path;
	const char *format_name;
	enum format format; /* the outcome */
};

/* Sets the format from the other members. output_argp does this when the options end. */
int output_options_choose(struct output_options *output);

/* -o and --format. Its input: struct output_options. */
extern const struct argp output_argp;

/*
 * Parses a subcommand's arguments, and adds -v and -h to its options. A parser returns 0,
 * ARGP_ERR_UNKNOWN, or a negative errno with the error recorded. --help and unknown options exit.
 */
int options_parse(const struct argp *argp, int argc, char **argv, void *input);

/* From now on options_parse parses nothing: it passes reader the options, and exits with its
 * result. */
typedef int options_reader(void *context, const struct argp *argp);
void options_divert(options_reader *reader, void *context);

/* Passes err through; if it is an error, its message now opens with the option and its value. */
int option_check(int err, const char *option, const char *value);
