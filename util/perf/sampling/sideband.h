/*
 * The kernel reports names and mappings only as they change. These make up the same records for
 * what is there before a recording starts.
 */
#pragma once

#include "util/perf/data/write.h"
#include "util/symbols/build_id.h"
#include "util/sys/tasks.h"

/* The kernel's text, its modules and the BPF programs. */
int sideband_add_kernel(struct datafile *file);

/* Appends the processes that can be in a recording of tasks, whose command is running. */
int sideband_list_processes(const struct tasks *tasks, pid_list *pids);

/* Its threads' names and its executable mappings; nothing if it is gone or hidden. */
int sideband_add_process(struct datafile *file, pid_t pid);

/* A new thread takes its parent's name, but the parent may have gone before it was described. */
void sideband_name_newborn(struct datafile *file, const struct record_task *birth);

/* Completes and adds a mapping. id may be empty. */
void sideband_add_mapping(struct datafile *file, struct record_mmap2 *record, const char *path,
			  const struct build_id *id);
