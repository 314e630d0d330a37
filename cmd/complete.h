/*
 * "ptool --complete INDEX WORD...", which the shells call at a Tab. The words are those after
 * "ptool", without their quotes. The one at INDEX, counted from 0, ends at the cursor.
 *
 * The answer's first line is its kind, and the second the end of that word that is to be completed.
 *   words     The candidates follow, one to a line, and each starts with that end. One that ends
 *             the word has a space after it. A tab and a description may follow.
 *   files     The shell offers files.
 *   binaries  The same, and a colon will follow.
 *   command   The second line is the index of the word at which another command begins.
 */
#pragma once

#include <argp.h>

#include "cmd/commands.h"
#include "util/base/vec.h"

/* An option that has a value on the line, before or after the cursor. */
struct given_option {
	const char *name; /* its first long one */
	const char *value;
	size_t index; /* of the word with the value */
};

struct completion {
	const char *subcommand;
	char **words;
	size_t count;
	size_t cursor; /* the index of its word */
	VEC(struct given_option) given;

	const char *kind; /* of the answer */
	const char *typed; /* the end of the word that candidates replace */
	size_t command_index;
	VEC(char *) lines;
};

/* Returns the exit status. */
int complete(const struct command *commands, size_t count, int argc, char **argv);

/* Adds name and suffix as a candidate, if the name starts as was typed. description may be NULL. */
int offer(struct completion *completion, const char *name, const char *suffix,
	  const char *description);

/* The last value that an option has on the line; or NULL. */
const char *given_value(const struct completion *completion, const char *name);

/* Leaves only the last item of a list to be completed. Returns whether it had others before it. */
bool skip_earlier_items(struct completion *completion);

/* A malloc'ed copy with a leading "~/" replaced, as the shell would do; or NULL. */
char *expand_home(const char *word);

/* Each of these offers candidates for what is typed. */
int complete_value(struct completion *completion, const struct argp_option *option);
int complete_function(struct completion *completion);
int complete_event(struct completion *completion, const char *suffix);
int complete_pair(struct completion *completion);
int complete_expression(struct completion *completion, bool is_key);
int complete_from_recording(struct completion *completion, const char *option);
