/* Cgroups of the unified hierarchy, by path and by id. */
#pragma once

#include <stdint.h>

/* Opens a cgroup given as in /proc/PID/cgroup, or as a folder of the mounted hierarchy. */
int cgroup_open(const char *path);

/* Opens the hierarchy's root. */
int cgroup_open_root(void);

/* The malloc'ed path from that root, or NULL if the cgroup is gone. */
char *cgroup_path_of(int root, uint64_t id);
