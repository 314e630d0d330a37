/*
 * Names for places in programs and libraries that are known only by their inodes, since the process
 * that mapped them may be gone. The caller offers the files that could be meant.
 */
#pragma once

#include <sys/types.h>

#include "util/model/file_place.h"
#include "util/probe/probe.h"

/* Set probes, and zero the rest. */
struct mapped_files {
	const struct probe_set *probes; /* its files are known as they were when they were probed */
	VEC(struct mapped_file) offered;
};

/* These ignore a file or a process that does not exist. A file brings the libraries it needs. */
int mapped_files_add(struct mapped_files *files, const char *path);
int mapped_files_add_process(struct mapped_files *files, pid_t pid);

/*
 * For a return address: a malloc'ed function name, "FILE+0xOFFSET" or "[unknown]". NULL if memory
 * ran out.
 */
char *mapped_files_name_caller(struct mapped_files *files, const struct file_place *place);
void mapped_files_clear(struct mapped_files *files);
