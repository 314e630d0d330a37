/*
 * The files that running processes have mapped, in any container. One is kept open only while a
 * process that mapped it lives, and a little longer, so that no file system stays busy for ptool.
 */
#pragma once

#include "util/model/frames.h"
#include "util/perf/machine/mapping.h"
#include "util/probe/probe.h"

/* Set the first three members, and zero the rest. */
struct live_files {
	const struct probe_set *probes; /* its files are known as they were when they were probed */
	bool (*is_watched)(const void *context, pid_t pid);
	const void *context;
	struct map by_id;
	size_t opened;
};

/* A file as the kernel reports it. This goes in place of the inode in a binary's identity. */
uint64_t live_file_id(uint32_t major, uint32_t minor, uint64_t inode);

/*
 * A process has just mapped this. If the process is watched, and the file can be reached only
 * through it, the file is opened at once.
 */
int live_files_note(struct live_files *files, pid_t pid, const struct mapping *mapping);

/* What a mapping of that process holds; or NULL. It stays open until files next change. */
struct elf_file *live_files_open(struct live_files *files, pid_t pid,
				 const struct mapping *mapping);

/* Appends the functions at an offset of the mapped file, inlined ones first; or "FILE+0xOFFSET". */
int live_files_name(struct live_files *files, const struct binary *binary, struct elf_file *elf,
		    uint64_t offset, frame_list *frames);

/* Closes the files that have not been needed since that time, and whose process is gone. */
void live_files_forget(struct live_files *files, uint64_t time_ns);
void live_files_clear(struct live_files *files);
