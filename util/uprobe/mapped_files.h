/*
 * Names for places in programs and libraries that are known only by inode number, since the process
 * that mapped them may be gone. The caller offers the files that could be meant.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "util/base/map.h"

/* Zeroed is empty. */
struct mapped_files {
	struct map by_inode;
};

/* These ignore a file or a process that does not exist. A file brings the libraries it needs. */
int mapped_files_add(struct mapped_files *files, const char *path);
int mapped_files_add_process(struct mapped_files *files, pid_t pid);

/* A malloc'ed function name, "FILE+0xOFFSET" or "[unknown]". NULL if memory ran out. */
char *mapped_files_name(struct mapped_files *files, uint64_t inode, uint64_t offset);
void mapped_files_clear(struct mapped_files *files);
