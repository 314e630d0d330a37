/* What /proc shows of one thread at this moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/model/frames.h"
#include "util/model/shared.h"

struct thread_status {
	pid_t pid;
	pid_t tid;
	char comm[COMM_SIZE];
	uint32_t cpu; /* that it last ran on */
	bool runs; /* or waits for a CPU */
	uint64_t switches; /* how often it has left a CPU */
};

/* The malloc'ed text of one of the thread's files in /proc; or NULL. */
char *thread_read_file(pid_t tid, const char *name);

/* False if the thread has exited. */
bool thread_status_read(pid_t tid, struct thread_status *status);

/*
 * Appends the kernel functions that a sleeping thread is in, but for those of the scheduler and of
 * sleeping locks, which the kernel leaves out. Without CAP_SYS_ADMIN it appends none.
 */
int thread_kernel_stack(pid_t tid, frame_list *frames);

/* The number of the system call that the thread sleeps in; or -1. */
int thread_syscall(pid_t tid);

/* The malloc'ed path of its cgroup in the unified hierarchy; or NULL. */
char *thread_cgroup(pid_t tid);

/* The process that a thread belongs to; -ESRCH if there is no such thread. */
int thread_process(pid_t tid, pid_t *pid);

/* False once the thread is gone or a zombie. */
bool thread_lives(pid_t tid);

struct thread_progress {
	bool gone;
	bool busy; /* it can run, or sleeps uninterruptibly: it may be in the middle of a clone */
	bool has_run;
	uint64_t ticks; /* of CPU time */
};

struct thread_progress thread_progress_read(pid_t tid);
