/* Picks the subcommand. */
#include <fcntl.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/complete.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/sys/sys.h"
#include "util/sys/tasks.h"

#define TYPO_DISTANCE 2

static int cmd_help(int argc, char **argv);

/* The first is the default. */
static const struct command commands[] = {
	{ "trace", cmd_trace, "print the kernel's call graph (the default)" },
	{ "latency", cmd_latency,
	  "show how long a function takes, and why the slow calls are slow" },
	{ "profile", cmd_profile,
	  "tabulate time per kernel function, or counters per BPF program" },
	{ "record", cmd_record, "sample into perf.data, and read counters alongside" },
	{ "report", cmd_report, "show the profile, counters or Intel PT cycles in a perf.data" },
	{ "diff", cmd_diff, "compare two saved results, and gate on the change" },
	{ "list", cmd_list, "list the functions and events that can be traced" },
	{ "check", cmd_check, "say what this kernel and this user can do" },
	{ "help", cmd_help, "describe a subcommand's options" },
};

static const struct command *find_command(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(word, commands[i].name) == 0)
			return &commands[i];
	}
	return NULL;
}

/* The subcommand that word is a typo of, or else the start of; or "help". */
static const char *suggest_command(const char *word)
{
	unsigned int least = TYPO_DISTANCE + 1;
	const char *closest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		unsigned int distance = text_distance(word, commands[i].name, TYPO_DISTANCE);

		if (distance < least) {
			closest = commands[i].name;
			least = distance;
		}
	}
	for (size_t i = 0; !closest && *word && i < ARRAY_SIZE(commands); i++) {
		if (text_starts_with(commands[i].name, word))
			closest = commands[i].name;
	}
	return closest ?: "help";
}

static int unknown_word(const char *word, int status)
{
	log_note("'%s' is not a subcommand%s; did you mean 'ptool %s'?", word,
		 status == STATUS_NOT_FOUND ? " or a program" : "", suggest_command(word));
	return status;
}

static void print_usage(FILE *out)
{
	fputs("Usage: ptool SUBCOMMAND [OPTION...] [COMMAND...]\n"
	      "       ptool --version\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].job);
	fputs("\nTry: ptool latency -a -T mutex_lock sleep 1\n"
	      "     ptool latency -e syscalls --why -p PID -d 10s\n",
	      out);
}

static int cmd_help(int argc, char **argv)
{
	const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;

	if (argc > 1 && !command && argv[1][0] != '-')
		return unknown_word(argv[1], STATUS_FAILURE);
	if (command && command->run != cmd_help)
		return command->run(2, (char *[]){ argv[1], "--help", NULL });
	print_usage(stdout);
	return exit_status(stdout_flush());
}

static bool is_program(const char *word)
{
	autofree char *path = NULL;

	return program_find(word, &path) != -ENOENT || strchr(word, '/');
}

/* A closed standard descriptor would go to the next file opened, and output into that file. */
static void reserve_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close_fd(&fd);
}

int main(int argc, char **argv)
{
	const struct command *command;

	reserve_standard_descriptors();
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_FAILURE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0)
		return print_version();
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
		return cmd_help(argc - 1, argv + 1);
	if (strcmp(argv[1], "--complete") == 0)
		return complete(commands, ARRAY_SIZE(commands), argc - 1, argv + 1);
	command = find_command(argv[1]);
	if (command)
		return command->run(argc - 1, argv + 1);
	if (argv[1][0] != '-' && !is_program(argv[1]))
		return unknown_word(argv[1], STATUS_NOT_FOUND);
	argv[0] = "trace";
	return cmd_trace(argc, argv);
}
