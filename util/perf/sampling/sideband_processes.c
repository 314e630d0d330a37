/* Which of the running processes a recording has to describe. */
#include "util/perf/sampling/sideband.h"

#include <string.h>

#include "util/base/file.h"
#include "util/sys/thread.h"

/* In /proc/PID/stat, counted from the task's name. */
#define START_TIME_FIELD 20

/* In clock ticks since boot; 0 if the process is gone. */
static uint64_t start_time(pid_t pid)
{
	autofree char *stat = NULL;
	char path[sizeof("/proc/-2147483648/stat")];
	const char *field;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (file_read(path, &stat, NULL))
		return 0;
	field = strrchr(stat, ')');
	for (int i = 0; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

static int list_started_since(uint64_t since, pid_list *pids)
{
	scoped(pid_list_clear) pid_list all = {};
	int err = tasks_all_processes(&all);

	if (err)
		return err;
	vec_for_each(pid, &all) {
		if (*pid != getpid() && (!since || start_time(*pid) >= since) &&
		    vec_push(pids, *pid))
			return -ENOMEM;
	}
	return 0;
}

static bool contains(const pid_list *pids, pid_t wanted)
{
	vec_for_each(pid, pids) {
		if (*pid == wanted)
			return true;
	}
	return false;
}

int sideband_list_processes(const struct tasks *tasks, pid_list *pids)
{
	if (tasks->scope == TASKS_ALL)
		return list_started_since(0, pids);
	/* Its present descendants are too few: a daemon keeps the events when its parent exits. */
	if (tasks->scope == TASKS_COMMAND) {
		uint64_t since = start_time(tasks->command_pid);

		if (!since)
			return 0;
		return list_started_since(since, pids);
	}
	vec_for_each(pid, &tasks->pids) {
		int err = vec_push(pids, *pid);

		if (!err && !tasks->no_inherit)
			err = tasks_descendants_of(*pid, pids);
		if (err)
			return err;
	}
	vec_for_each(tid, &tasks->tids) {
		pid_t process;

		if (thread_process(*tid, &process) || contains(pids, process))
			continue;
		if (vec_push(pids, process))
			return -ENOMEM;
	}
	return 0;
}
