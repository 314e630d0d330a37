/*
 * What the processes of this machine have mapped, and had in the last few seconds. So a stack gets
 * its names even if its process has since exited or called execve.
 */
#pragma once

#include "util/base/clock.h"
#include "util/perf/live/files.h"
#include "util/sys/tasks.h"

/* How far back the mappings are known. */
#define PROCESSES_MEMORY_NS (3 * NS_PER_SEC)

struct processes;

/*
 * Of the processes that are running already, those of tasks are read now, and others when they are
 * first asked about. tasks and files must outlive the result. Without tasks nothing is followed,
 * and only living processes are known.
 */
int processes_create(const struct tasks *tasks, struct live_files *files,
		     struct processes **processes);
void processes_destroy(struct processes *processes);

/* Readable when processes_update has work; or -1. */
int processes_fd(const struct processes *processes);
int processes_update(struct processes *processes);

/*
 * The code that a process had at an address, at a time no later than the last update. Its binary
 * lasts until the next update.
 */
bool processes_find(struct processes *processes, pid_t pid, uint64_t time_ns, uint64_t address,
		    struct mapping *mapping);
