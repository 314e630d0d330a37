/* The command under test: forked early, held just before its execve, then released and reaped. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* ptool's exit status when it fails itself, and a shell's when the command cannot start. */
#define STATUS_FAILURE 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

struct workload {
	pid_t pid; /* 0 if there is none, or once it is reaped */
	int status; /* once it is reaped, as a shell would give it */
	char *path;
	int gate; /* written to release the child, which exits if ptool dies first */
	int *exec_error; /* shared with the child */
};

#define WORKLOAD_NONE ((struct workload){ .gate = -1 })
#define NO_GROUP (-1)

/*
 * The child gets the signal mask and the dispositions that ptool started with. If the program
 * is missing or can't be run, status is 127 or 126.
 */
int workload_hold(struct workload *workload, char **argv);
int workload_release(struct workload *workload);

/* Reaps the command if it has exited; false while it runs. */
bool workload_reap(struct workload *workload);

/* Sends a signal to the command and its descendants, but for a process group that has had it. */
void workload_signal(const struct workload *workload, int signal, pid_t spared_group);

/* Ends a command that was never released, as if that signal had. */
void workload_cancel(struct workload *workload, int signal);

/* Waits for a command that was signalled, and kills it if it does not exit in time. */
void workload_wait(struct workload *workload);

/* After the reaping: fails if the execve did. */
int workload_check_exec(const struct workload *workload);

void workload_clear(struct workload *workload);
