#include "util/perf/sampling/sideband.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/model/shared.h"
#include "util/symbols/elf_file.h"
#include "util/sys/proc.h"

#define PROC_PATH_SIZE 96

/* Records that task has the current name of thread, one of its process. False if that is gone. */
static bool add_name_of(struct datafile *file, const struct record_trailer *task, pid_t thread)
{
	struct record_comm record = { { PERF_RECORD_COMM }, task->pid, task->tid };
	autofree char *name = NULL;
	char path[PROC_PATH_SIZE];
	size_t size;

	snprintf(path, sizeof(path), "/proc/%u/task/%d/comm", task->pid, thread);
	if (file_read(path, &name, &size) || !size)
		return false;
	name[MIN(size, COMM_SIZE) - 1] = '\0';
	datafile_compose(file, &record, sizeof(record), name, task);
	return true;
}

void sideband_name_newborn(struct datafile *file, const struct record_task *birth)
{
	struct record_trailer task = { birth->pid, birth->tid, birth->time + 1 };

	if (!add_name_of(file, &task, birth->tid))
		add_name_of(file, &task, birth->pid);
}

void sideband_add_mapping(struct datafile *file, struct record_mmap2 *record, const char *path,
			  const struct build_id *id, uint64_t time)
{
	record->header.type = PERF_RECORD_MMAP2;
	if (id->size) {
		record->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		record->major = 0;
		record->build_id_size = id->size;
		memcpy(record->build_id, id->bytes, sizeof(record->build_id));
	}
	datafile_compose(file, record, sizeof(*record), path,
			 &(struct record_trailer){ .time = time });
}

/* Only root may use map_files, which also reaches a file that has been replaced. */
static struct build_id build_id_of(const struct record_mmap2 *mapping, const char *path)
{
	guarded(elf_file_close) struct elf_file *file = NULL;
	char link[PROC_PATH_SIZE + PATH_MAX];

	if (!mapping->inode)
		return (struct build_id){};
	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
		 mapping->start, mapping->start + mapping->length);
	if (access(link, R_OK))
		snprintf(link, sizeof(link), "/proc/%u/root%s", mapping->tid, path);
	if (elf_file_open(NULL, link, &file))
		return (struct build_id){};
	return *elf_file_build_id(file);
}

struct maps_scan {
	struct datafile *file;
	pid_t pid, tid;
	bool with_tables;
	bool any;
};

bool sideband_may_hold_tables(const char *path, bool shared)
{
	return !shared && path[0] == '/' && path[1] != '/';
}

static int add_if_wanted(void *context, const struct proc_mapping *mapping)
{
	struct maps_scan *scan = context;
	struct record_mmap2 record = {
		.header.misc = PERF_RECORD_MISC_USER,
		.pid = scan->pid,
		.tid = scan->tid,
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.pgoff = mapping->offset,
		.prot = mapping->prot,
		.flags = mapping->shared ? MAP_SHARED : MAP_PRIVATE,
	};
	bool named = *mapping->name && strlen(mapping->name) < PATH_MAX;
	struct build_id id;

	scan->any = true;
	if (!(mapping->prot & PROT_EXEC)) {
		if (!scan->with_tables || !sideband_may_hold_tables(mapping->name, mapping->shared))
			return 0;
		record.header.misc |= PERF_RECORD_MISC_MMAP_DATA;
	}
	record.major = mapping->major;
	record.minor = mapping->minor;
	record.inode = mapping->inode;
	id = build_id_of(&record, mapping->name);
	record.tid = scan->pid;
	sideband_add_mapping(scan->file, &record, named ? mapping->name : "//anon", &id, 0);
	return 0;
}

/* False if the thread has no memory: it has exited, or is the kernel's. */
static bool add_mappings(struct datafile *file, pid_t pid, pid_t tid, bool with_tables)
{
	struct maps_scan scan = { file, pid, tid, with_tables };

	return proc_scan_maps(tid, add_if_wanted, &scan) == 0 && scan.any;
}

int sideband_add_process(struct datafile *file, pid_t pid, bool with_tables)
{
	bool mapped = false;
	autovec pid_list tids = {};
	int err = tasks_threads_of(pid, &tids);

	vec_for_each(tid, &tids) {
		if (add_name_of(file, &(struct record_trailer){ pid, *tid }, *tid))
			mapped = mapped || add_mappings(file, pid, *tid, with_tables);
	}
	return err == -ENOMEM ? err : 0;
}
