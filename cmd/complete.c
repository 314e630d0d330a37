/* Finds what the word at the cursor is: a subcommand, an option, its value or an argument. */
#include "cmd/complete.h"

#include <string.h>

#include "cmd/options.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"

/* One name of an option. Only the entry that is no alias says whether it takes a value. */
struct option_name {
	const struct argp_option *own, *first;
};

/* What a subcommand takes. */
struct syntax {
	VEC(struct option_name) names;
	const char *arguments; /* as --help shows them; or NULL */
};

static void syntax_clear(struct syntax *syntax)
{
	vec_free(&syntax->names);
}

static int add_syntax(struct syntax *syntax, const struct argp *argp)
{
	const struct argp_option *option = argp->options, *first = option;

	syntax->arguments = syntax->arguments ?: argp->args_doc;
	for (; option && (option->name || option->doc); option++) {
		if (!(option->flags & OPTION_ALIAS))
			first = option;
		if (option->name && !(option->flags & OPTION_HIDDEN) &&
		    vec_push(&syntax->names, ((struct option_name){ option, first })))
			return -ENOMEM;
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++) {
		if (add_syntax(syntax, child->argp))
			return -ENOMEM;
	}
	return 0;
}

static const struct argp_option *find_short(const struct syntax *syntax, char letter)
{
	vec_for_each(name, &syntax->names) {
		if (name->own->key == letter)
			return name->first;
	}
	return NULL;
}

/* As getopt has it, the start of a name will do if only one option begins so. */
static const struct argp_option *find_long(const struct syntax *syntax, const char *text,
					   size_t length)
{
	const struct argp_option *found = NULL;
	bool is_ambiguous = false;

	vec_for_each(name, &syntax->names) {
		if (strncmp(name->own->name, text, length) != 0)
			continue;
		if (!name->own->name[length])
			return name->first;
		is_ambiguous |= found && found != name->first;
		found = name->first;
	}
	return is_ambiguous ? NULL : found;
}

/*
 * The option that takes a value in "--name", "--name=VALUE", "-abc" or "-abcVALUE"; or NULL.
 * Sets value if the word holds one.
 */
static const struct argp_option *find_valued(const struct syntax *syntax, const char *word,
					     const char **value)
{
	const struct argp_option *option;

	if (text_starts_with(word, "--")) {
		const char *end = strchrnul(word, '=');

		option = find_long(syntax, word + 2, end - word - 2);
		*value = *end ? end + 1 : NULL;
		return option && option->arg ? option : NULL;
	}
	for (const char *letter = word + 1; (option = find_short(syntax, *letter)); letter++) {
		*value = letter[1] ? letter + 1 : NULL;
		if (option->arg)
			return option;
		if (!*value)
			break;
	}
	return NULL;
}

static int offer_options(struct completion *completion, const struct syntax *syntax)
{
	vec_for_each(name, &syntax->names) {
		int key = name->own->key;
		char text[64];

		snprintf(text, sizeof(text), "--%s", name->own->name);
		if (offer(completion, text, " ", name->first->doc))
			return -ENOMEM;
		snprintf(text, sizeof(text), "-%c", key);
		if (key > ' ' && key <= '~' && offer(completion, text, " ", name->first->doc))
			return -ENOMEM;
	}
	return 0;
}

static int complete_argument(struct completion *completion, const struct syntax *syntax)
{
	bool lists_events = false;

	if (!syntax->arguments)
		return 0;
	if (!strstr(syntax->arguments, "GLOB")) {
		completion->kind = "files";
		return 0;
	}
	for (size_t i = 0; i < completion->count; i++) {
		const char *word = completion->words[i];

		lists_events |= text_starts_with(word, "--e") ||
				(word[0] == '-' && word[1] != '-' && strchr(word, 'e'));
	}
	return lists_events ? complete_event(completion, " ") : complete_function(completion);
}

/* Notes the options' values. Sets at_cursor to the option that has its value there, if one does. */
static int read_options(struct completion *completion, const struct syntax *syntax, size_t first,
			const struct argp_option **at_cursor)
{
	bool takes_command = syntax->arguments && strstr(syntax->arguments, "COMMAND");

	completion->command_index = completion->count;
	for (size_t i = first; i < completion->count; i++) {
		const char *word = completion->words[i], *value = NULL;
		bool ends_options = strcmp(word, "--") == 0 && i != completion->cursor;
		const struct argp_option *option;

		if (takes_command && (word[0] != '-' || ends_options)) {
			completion->command_index = i + ends_options;
			break;
		}
		option = word[0] == '-' ? find_valued(syntax, word, &value) : NULL;
		if (option && !value && !(option->flags & OPTION_ARG_OPTIONAL) &&
		    i != completion->cursor && i + 1 < completion->count)
			value = completion->words[++i];
		if (!option || !value)
			continue;
		if (i == completion->cursor) {
			*at_cursor = option;
			completion->typed = value;
		}
		if (vec_push(&completion->given, ((struct given_option){ option->name, value, i })))
			return -ENOMEM;
	}
	return 0;
}

static int complete_line(struct completion *completion, const struct argp *argp)
{
	bool is_named = strcmp(completion->words[0], completion->subcommand) == 0;
	scoped(syntax_clear) struct syntax syntax = {};
	const struct argp_option *option = NULL;

	if (add_syntax(&syntax, argp) || read_options(completion, &syntax, is_named, &option))
		return -ENOMEM;
	if (option)
		return complete_value(completion, option);
	if (completion->command_index <= completion->cursor) {
		completion->kind = "command";
		return 0;
	}
	if (completion->typed[0] == '-')
		return offer_options(completion, &syntax);
	return complete_argument(completion, &syntax);
}

int offer(struct completion *completion, const char *name, const char *suffix,
	  const char *description)
{
	autofree char *printable = NULL;
	char **line;

	if (!text_starts_with(name, completion->typed))
		return 0;
	printable = strdup(name);
	if (!printable)
		return fail_nomem();
	/* A task or a symbol can have any name, and a control character would act on the line. */
	if (strcmp(text_make_printable(printable), name) != 0)
		return 0;
	line = vec_add(&completion->lines);
	if (!line)
		return -ENOMEM;
	*line = text_format("%s%s%s%s", name, suffix, description ? "\t" : "", description ?: "");
	return *line ? 0 : fail_nomem();
}

const char *given_value(const struct completion *completion, const char *name)
{
	const char *value = NULL;

	vec_for_each(given, &completion->given) {
		if (strcmp(given->name, name) == 0)
			value = given->value;
	}
	return value;
}

bool skip_earlier_items(struct completion *completion)
{
	const char *comma = strrchr(completion->typed, ',');

	if (comma)
		completion->typed = comma + 1;
	return comma;
}

char *expand_home(const char *word)
{
	const char *home = getenv("HOME");

	if (home && text_starts_with(word, "~/"))
		return text_format("%s%s", home, word + 1);
	return strdup(word);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* What cannot be looked up has no candidates. That is no failure, unless memory ran out. */
static int answer(struct completion *completion, int err)
{
	if (err == -ENOMEM)
		return exit_status(err);
	puts(completion->kind);
	if (strcmp(completion->kind, "command") == 0)
		printf("%zu", completion->command_index);
	else
		text_print(stdout, 0, completion->typed);
	putchar('\n');
	vec_sort(&completion->lines, by_text);
	vec_for_each(line, &completion->lines) {
		if (line == completion->lines.items || by_text(line - 1, line) != 0)
			puts(*line);
	}
	return exit_status(stdout_flush());
}

static int answer_for_subcommand(void *completion, const struct argp *argp)
{
	return answer(completion, complete_line(completion, argp));
}

static void completion_clear(struct completion *completion)
{
	vec_for_each(line, &completion->lines)
		free(*line);
	vec_free(&completion->lines);
	vec_free(&completion->given);
}

int complete(const struct command *commands, size_t count, int argc, char **argv)
{
	scoped(completion_clear) struct completion completion = { .kind = "words" };
	const struct command *command = commands;
	uint64_t cursor;
	int err = 0;

	if (argc < 3 || parse_number(argv[1], 0, argc - 3, &cursor))
		return exit_status(fail(
			EINVAL,
			"--complete is for the shells; give the index of a word, from 0, and the words"));
	completion.words = argv + 2;
	completion.count = argc - 2;
	completion.cursor = cursor;
	completion.typed = completion.words[cursor];
	/* A Tab must not wait for a download. */
	unsetenv("DEBUGINFOD_URLS");

	if ((!cursor && completion.typed[0] != '-') || strcmp(completion.words[0], "help") == 0) {
		for (size_t i = 0; !err && i < count; i++)
			err = offer(&completion, commands[i].name, " ", commands[i].job);
		return answer(&completion, err);
	}
	for (size_t i = 0; i < count; i++) {
		if (strcmp(commands[i].name, completion.words[0]) == 0)
			command = &commands[i];
	}
	completion.subcommand = command->name;
	options_divert(answer_for_subcommand, &completion);
	return command->run(1, (char *[]){ (char *)command->name, NULL });
}
