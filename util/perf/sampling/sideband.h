/*
 * The kernel reports names and mappings only as they change. These make up the same records for
 * what is there before a recording starts.
 */
#pragma once

#include "util/perf/data/write.h"
#include "util/symbols/build_id.h"
#include "util/sys/hotplug.h"
#include "util/sys/tasks.h"

/* A module that the file has a mapping of. */
struct mapped_module {
	char name[MODULE_NAME_SIZE];
	uint64_t address, size;
	struct build_id id;
	struct symtab *symbols; /* by offset; NULL once the file has them */
	bool mapped; /* or else it has just been found */
};

/* The kernel reports nothing about modules, so these records are made up all along. */
struct kernel_sideband {
	struct datafile *file;
	VEC(struct mapped_module) modules;
	bool has_names; /* this user may see the kernel's addresses */
};

/* The kernel's text, its modules and the BPF programs. Of kernel, only file must be set. */
int sideband_add_kernel(struct kernel_sideband *kernel);

/*
 * These take a time on the recording's clock. A report may not find such a module in the kernel,
 * so its symbols go into the file.
 */
int sideband_add_new_modules(struct kernel_sideband *kernel, uint64_t time);
int sideband_remove_module(struct kernel_sideband *kernel, const char *name, uint64_t time);

void kernel_sideband_clear(struct kernel_sideband *kernel);

/* Appends the processes that can be in a recording of tasks, whose command is running. */
int sideband_list_processes(const struct tasks *tasks, pid_list *pids);

/*
 * Its threads' names, its executable mappings and, if asked, those that may hold unwind tables;
 * nothing if it is gone or hidden.
 */
int sideband_add_process(struct datafile *file, pid_t pid, bool with_tables);

/* Whether a mapping of data could be part of a binary. */
bool sideband_may_hold_tables(const char *path, bool shared);

/* A new thread takes its parent's name, but the parent may have gone before it was described. */
void sideband_name_newborn(struct datafile *file, const struct record_task *birth);

/* Completes and adds a mapping. id may be empty. A time of 0 means all along. */
void sideband_add_mapping(struct datafile *file, struct record_mmap2 *record, const char *path,
			  const struct build_id *id, uint64_t time);
