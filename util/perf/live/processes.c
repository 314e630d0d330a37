#include "util/perf/live/processes.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/perf/live/changes.h"
#include "util/perf/machine/machine.h"
#include "util/perf/sampling/sideband.h"
#include "util/sys/proc.h"

/* A machine never forgets a name or a binary. After so many new ones, a new machine takes over. */
#define NEW_NAMES_MAX 16384
#define RECENT_READS 256
#define FORGET_PERIOD_NS (NS_PER_SEC / 4)

/* The mappings from one reading of /proc until the next. */
struct era {
	struct recording recording;
	struct machine machine;
	uint64_t since_ns;
	size_t first_size;
};

struct recent_read {
	pid_t pid;
	uint64_t time_ns;
};

struct processes {
	const struct tasks *tasks;
	struct live_files *files;
	struct changes *changes; /* or NULL */
	struct era *current;
	struct era *previous; /* or NULL */
	bool lacks_changes; /* some were lost since the current era began */
	uint64_t forgot_ns;
	struct recent_read recent[RECENT_READS]; /* by a hash of the pid */
};

static void era_destroy(struct era *era)
{
	if (!era)
		return;
	machine_clear(&era->machine);
	recording_clear(&era->recording);
	free(era);
}

static size_t era_size(const struct era *era)
{
	return era->recording.strings.by_hash.count + era->machine.binaries.by_hash.count;
}

static int apply(struct processes *processes, const struct perf_event_header *header,
		 uint64_t time_ns)
{
	struct record record = { .header = header, .sample.time = time_ns };

	return machine_apply(&processes->current->machine, &record);
}

static int apply_mapping(struct processes *processes, struct record_mmap2 *record, uint64_t time_ns)
{
	struct mapping mapping;
	int err;

	/* A process that ptool's pid namespace does not see. */
	if (!record->pid)
		return 0;
	record->tid = record->pid;
	/* Some kernels leave this set if another tool asks for build ids. */
	record->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
	record->inode = live_file_id(record->major, record->minor, record->inode);
	err = apply(processes, &record->header, time_ns);
	if (err)
		return err;
	if (!machine_find_user(&processes->current->machine, record->pid, -1, TIME_LATEST - 1,
			       record->start, &mapping) ||
	    mapping.binary->identity.kind != BINARY_FILE)
		return 0;
	return live_files_note(processes->files, record->pid, &mapping);
}

/* Threads are left out, since they have no mappings of their own. */
static int apply_change(void *context, struct perf_event_header *header, uint64_t time_ns)
{
	struct record_task *task = (void *)header;
	struct processes *processes = context;

	switch (header->type) {
	case PERF_RECORD_MMAP2:
		return apply_mapping(processes, (void *)header, time_ns);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		task->ptid = task->ppid;
		if (!task->pid || task->pid != task->tid)
			return 0;
		return apply(processes, header, time_ns);
	case PERF_RECORD_COMM:
		if (!(header->misc & PERF_RECORD_MISC_COMM_EXEC))
			return 0;
		return apply(processes, header, time_ns);
	case PERF_RECORD_LOST:
		processes->lacks_changes = true;
		return 0;
	default:
		return 0;
	}
}

struct maps_reading {
	struct processes *processes;
	pid_t pid;
};

static int add_if_code(void *context, const struct proc_mapping *mapping)
{
	const struct maps_reading *reading = context;
	const char *path = *mapping->name ? mapping->name : "//anon";
	autofree struct record_mmap2 *record = NULL;

	if (!(mapping->prot & PROT_EXEC))
		return 0;
	record = malloc(sizeof(*record) + strlen(path) + 1);
	if (!record)
		return fail_nomem();
	*record = (struct record_mmap2){ .header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER },
					 .pid = reading->pid,
					 .start = mapping->start,
					 .length = mapping->end - mapping->start,
					 .pgoff = mapping->offset,
					 .major = mapping->major,
					 .minor = mapping->minor,
					 .inode = mapping->inode };
	memcpy(record->path, path, strlen(path) + 1);
	return apply_mapping(reading->processes, record, 0);
}

/* A process that is gone or hidden is no error. */
static int read_process(struct processes *processes, pid_t pid)
{
	struct maps_reading reading = { processes, pid };
	int err = proc_scan_maps(tasks_living_thread(pid), add_if_code, &reading);

	return err == -ENOMEM ? err : 0;
}

static int begin_era(struct processes *processes, uint64_t now_ns)
{
	scoped(pid_list_clear) pid_list pids = {};
	struct era *era = calloc(1, sizeof(*era));
	int err;

	if (!era)
		return fail_nomem();
	era->machine.binaries.recording = &era->recording;
	era->machine.only_user_code = true;
	era->since_ns = now_ns;
	era_destroy(processes->previous);
	processes->previous = processes->current;
	processes->current = era;
	processes->lacks_changes = false;
	err = processes->tasks ? sideband_list_processes(processes->tasks, &pids) : 0;
	for (size_t i = 0; !err && i < pids.count; i++)
		err = read_process(processes, pids.items[i]);
	era->first_size = era_size(era);
	return err;
}

int processes_create(const struct tasks *tasks, struct live_files *files, struct processes **result)
{
	struct processes *processes = calloc(1, sizeof(*processes));
	int err;

	if (!processes)
		return fail_nomem();
	processes->tasks = tasks;
	processes->files = files;
	if (tasks && changes_open(&processes->changes))
		log_note("%s; the user stacks of processes that exit may lack names",
			 error_message());
	err = begin_era(processes, clock_now_ns());
	if (err)
		processes_destroy(processes);
	else
		*result = processes;
	return err;
}

void processes_destroy(struct processes *processes)
{
	if (!processes)
		return;
	changes_close(processes->changes);
	era_destroy(processes->current);
	era_destroy(processes->previous);
	free(processes);
}

int processes_fd(const struct processes *processes)
{
	return processes->changes ? changes_fd(processes->changes) : -1;
}

/* Ages count from the last call, so stacks that piled up while ptool stood still get names. */
static int forget_the_past(struct processes *processes, uint64_t now_ns)
{
	uint64_t horizon_ns = processes->forgot_ns - MIN(processes->forgot_ns, PROCESSES_MEMORY_NS);
	struct era *era = processes->current;

	if (now_ns < processes->forgot_ns + FORGET_PERIOD_NS)
		return 0;
	processes->forgot_ns = now_ns;
	machine_forget(&era->machine, horizon_ns);
	live_files_forget(processes->files, horizon_ns);
	if (era->since_ns < horizon_ns)
		era_destroy(take_ptr(processes->previous));
	if (processes->previous)
		return 0;
	if (processes->lacks_changes || era_size(era) > era->first_size + NEW_NAMES_MAX)
		return begin_era(processes, now_ns);
	return 0;
}

int processes_update(struct processes *processes)
{
	uint64_t now_ns = clock_now_ns();
	int err = 0;

	if (processes->changes)
		err = changes_read(processes->changes, now_ns, apply_change, processes);
	/* Too many mappings at once. Those of the processes that still live will be read again. */
	if (err == -E2BIG)
		return begin_era(processes, now_ns);
	if (err)
		return err;
	return forget_the_past(processes, now_ns);
}

static bool find_known(const struct processes *processes, pid_t pid, uint64_t time_ns,
		       uint64_t address, struct mapping *mapping)
{
	const struct era *previous = processes->previous, *current = processes->current;

	if (previous && time_ns < current->since_ns &&
	    machine_find_user(&previous->machine, pid, -1, time_ns, address, mapping))
		return true;
	return machine_find_user(&current->machine, pid, -1, time_ns, address, mapping);
}

/* The end of a damaged stack is in no mapping either, so a process is not read for each miss. */
bool processes_find(struct processes *processes, pid_t pid, uint64_t time_ns, uint64_t address,
		    struct mapping *mapping)
{
	struct recent_read *recent = &processes->recent[(uint32_t)pid % RECENT_READS];

	if (find_known(processes, pid, time_ns, address, mapping))
		return true;
	if (pid <= 0 || (recent->pid == pid && time_ns < recent->time_ns + PROCESSES_MEMORY_NS))
		return false;
	*recent = (struct recent_read){ pid, time_ns };
	return read_process(processes, pid) == 0 &&
	       find_known(processes, pid, time_ns, address, mapping);
}
