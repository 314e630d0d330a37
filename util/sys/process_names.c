/* Finds processes by name. */
#include "util/sys/root.h"
#include "util/sys/tasks.h"

#include <limits.h>
#include <string.h>

#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/thread.h"

static bool is_path_of(const char *path, const char *name)
{
	return strcmp(strchr(name, '/') ? path : basename(path), name) == 0;
}

static bool runs_program(pid_t tid, const char *name)
{
	char link[64], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	return readlink(link, path, sizeof(path) - 1) > 0 &&
	       is_path_of(path_cut_deleted(path), name);
}

static bool is_named(pid_t pid, const char *name, const char *program)
{
	autofree char *comm = thread_read_file(pid, "comm");

	if (!comm || !*comm)
		return false;
	comm[strlen(comm) - 1] = '\0';
	if (strcmp(comm, name) == 0 || runs_program(pid, program))
		return true;
	/* The kernel has cut a longer name short. */
	return strlen(comm) == COMM_SIZE - 1 && text_starts_with(name, comm);
}

int processes_named(const char *name, pid_list *pids)
{
	autofree char *program = strchr(name, '/') ? realpath(name, NULL) : NULL;
	scoped(pid_list_clear) pid_list all = {};
	int err = tasks_all_processes(&all);

	if (err)
		return err;
	vec_for_each(pid, &all) {
		if (*pid == getpid() || !is_named(*pid, name, program ?: name))
			continue;
		if (thread_lives(tasks_living_thread(*pid)) && vec_push(pids, *pid))
			return -ENOMEM;
	}
	return 0;
}
