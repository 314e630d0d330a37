/* The subcommands. Each gets its own name as argv[0], and returns ptool's exit status. */
#pragma once

#include "util/run/run.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *job;
};

int cmd_trace(int argc, char **argv);
int cmd_latency(int argc, char **argv);
int cmd_profile(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_check(int argc, char **argv);

/* For --version. It returns the exit status too. */
int print_version(void);

/* For "list" and "trace -F": prints what the patterns match, or without any, every function. */
int list_functions(char *const *patterns, size_t count);

/* Fails if anything written to stdout was lost. */
int stdout_flush(void);

/* 0 for 0 and for a closed pipe; else prints the recorded error and returns STATUS_FAILURE. */
int exit_status(int err);

/* The same after run_engine: the command's status, unless ptool failed. */
int run_exit_status(const struct run *run, int err);
