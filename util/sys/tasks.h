/*
 * Which tasks a run watches, and on which CPUs; their cgroups; and the program behind a command.
 * Ids are those of ptool's own pid namespace.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/base/cpuset.h"
#include "util/base/vec.h"

typedef VEC(pid_t) pid_list;

static inline void pid_list_clear(pid_list *list)
{
	vec_free(list);
}

enum task_scope {
	TASKS_ALL, /* every task but ptool's own */
	TASKS_COMMAND, /* the command, its threads and its children */
	TASKS_LISTED, /* pids and tids */
};

struct tasks {
	enum task_scope scope;
	char **command; /* or NULL. Outside TASKS_COMMAND it only sets how long the run lasts */
	pid_t command_pid; /* set by the run loop before an engine's prepare */
	bool command_held; /* it waits just before its execve. -D releases it before the start */
	bool command_is_early; /* under -D */
	pid_list pids; /* with their threads and children, later ones too */
	pid_list tids; /* just these threads */
	const char *cgroup; /* of those, only the tasks in this cgroup and below; or NULL */
	bool no_inherit; /* leave child processes out; threads stay in */
	bool has_cpus;
	struct cpuset cpus; /* a call belongs to the CPU on which it began */
};

void tasks_clear(struct tasks *tasks);

/* Fails if an id under /proc would be another task than the one that ptool knows by it. */
int tasks_check_proc(void);

/* Appends every process that /proc lists, ptool's own too. */
int tasks_all_processes(pid_list *pids);

/* Appends the threads that the process has now, oldest first. One that is gone has none. */
int tasks_threads_of(pid_t pid, pid_list *tids);

/* Appends the process's living descendants, parents first. */
int tasks_descendants_of(pid_t pid, pid_list *pids);

/*
 * Appends the threads that are in scope now: tids, the threads of pids, or those of the command
 * and its descendants. Appends nothing for TASKS_ALL.
 */
int tasks_current_threads(const struct tasks *tasks, pid_list *tids);

/* The process that a thread belongs to; -ESRCH if there is no such thread. */
int tasks_process_of(pid_t tid, pid_t *pid);

/* False once the thread is gone or a zombie. */
bool tasks_thread_lives(pid_t tid);

struct thread_progress {
	bool gone;
	bool busy; /* it can run, or sleeps uninterruptibly: it may be in the middle of a clone */
	bool has_run;
	uint64_t ticks; /* of CPU time */
};

struct thread_progress tasks_thread_progress(pid_t tid);

/* A thread of the process that has not exited, so that /proc still shows its maps and root. */
pid_t tasks_living_thread(pid_t pid);

/* Whether ptool's ids differ from the kernel's global ones. */
bool tasks_in_pid_namespace(void);

/* Finds a program as execvp would. -ENOENT if there is none, -EACCES if it can't be run. */
int program_find(const char *name, char **path);

#define CGROUP_UNIFIED_PREFIX "0::" /* of its line in /proc/PID/cgroup */

/* Opens a cgroup given as in /proc/PID/cgroup, or as a folder of the mounted hierarchy. */
int cgroup_open(const char *path);

/* Appends an id for each process that is in that cgroup or below it now. */
int cgroup_processes(const char *path, pid_list *pids);
int cgroup_threads(const char *path, pid_list *tids);

/* The malloc'ed path of such a cgroup from the root of the hierarchy. */
int cgroup_resolve(const char *given, char **path);

/* Whether ptool's paths of cgroups differ from the kernel's own. */
bool cgroup_in_namespace(void);

/* Opens the root of the unified hierarchy. */
int cgroup_open_root(void);

/* The malloc'ed path from that root, or NULL if the cgroup is gone. */
char *cgroup_path_of(int root, uint64_t id);
