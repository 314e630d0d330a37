/* The subcommands. Each gets its own name as argv[0], and returns ptool's exit status. */
#pragma once

int cmd_trace(int argc, char **argv);
int cmd_latency(int argc, char **argv);
int cmd_profile(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_check(int argc, char **argv);
