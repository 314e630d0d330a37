/* Cgroups of the unified hierarchy, by path and by id. */
#pragma once

#include "util/sys/tasks.h"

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

/* The lowest memory.max of ptool's cgroup and those above it; UINT64_MAX if there is none. */
uint64_t cgroup_own_memory_limit(void);

/* Opens the root of the unified hierarchy. */
int cgroup_open_root(void);

/* The malloc'ed path from that root, or NULL if the cgroup is gone. */
char *cgroup_path_of(int root, uint64_t id);
