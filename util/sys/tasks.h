/* Which tasks a run watches, and on which CPUs. Ids are those of ptool's own pid namespace. */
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

void pid_list_sort(pid_list *list);

/* For a list in ascending order. */
bool pid_list_has(const pid_list *list, pid_t pid);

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

/*
 * Appends the living processes, but for ptool itself, whose name is this: as ps shows it, or as the
 * last part of their program's path. A name with a slash is the path of the program.
 */
int processes_named(const char *name, pid_list *pids);

/* Appends the threads that the process has now, oldest first. One that is gone has none. */
int tasks_threads_of(pid_t pid, pid_list *tids);

/* Appends the process's living descendants, parents first. */
int tasks_descendants_of(pid_t pid, pid_list *pids);

/*
 * Appends the threads that are in scope now: tids, the threads of pids, or those of the command
 * and its descendants. Appends nothing for TASKS_ALL.
 */
int tasks_current_threads(const struct tasks *tasks, pid_list *tids);

/* A thread of the process that has not exited, so that /proc still shows its maps and root. */
pid_t tasks_living_thread(pid_t pid);

/* Whether ptool's ids differ from the kernel's global ones. */
bool tasks_in_pid_namespace(void);
