#include "util/sys/tasks.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/sys/thread.h"

/* The kernel gives its first pid namespace this fixed inode number. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU
#define PROC_PATH_SIZE 64
#define LISTING_BYTES 32768
#define LISTING_TRIES 32
#define NSPID_LABEL "\nNSpid:\t"

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

void pid_list_sort(pid_list *list)
{
	vec_sort(list, ascending);
}

bool pid_list_has(const pid_list *list, pid_t pid)
{
	return list->count && bsearch(&pid, list->items, list->count, sizeof(pid), ascending);
}

void tasks_clear(struct tasks *tasks)
{
	vec_free(&tasks->pids);
	vec_free(&tasks->tids);
}

/* NSpid lists ptool's ids, from the namespace of /proc down to its own. */
int tasks_check_proc(void)
{
	static _Thread_local bool passed;
	autofree char *status = NULL;

	if (!passed && file_read("/proc/self/status", &status, NULL) == 0) {
		const char *ids = strstr(status, NSPID_LABEL);

		ids = ids ? ids + strlen(NSPID_LABEL) : "";
		passed = ids[strcspn(ids, "\t\n")] != '\t';
	}
	if (passed)
		return 0;
	return fail(
		EXDEV,
		"/proc is not that of ptool's pid namespace; use unshare --mount-proc or nsenter --mount, or run ptool outside");
}

int tasks_all_processes(pid_list *pids)
{
	autoclosedir DIR *proc = opendir("/proc");
	const struct dirent *entry;

	if (!proc)
		return fail(errno, "cannot list /proc: %m");
	while ((entry = readdir(proc))) {
		pid_t pid = strtol(entry->d_name, NULL, 10);

		if (pid > 0 && vec_push(pids, pid))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Lists a task folder in one call of getdents. The kernel walks the threads from the oldest, so a
 * walk that gets to the end has seen all that live by then. It stops early if the buffer is full,
 * or if the thread that it stands on exits, and a second call could skip some.
 */
static int walk_threads(int folder, size_t *room, pid_list *tids, bool *whole)
{
	autofree char *entries = malloc(*room);
	const struct dirent64 *entry = NULL;
	off_t count = 0;
	ssize_t size;

	if (!entries)
		return fail_nomem();
	lseek(folder, 0, SEEK_SET);
	size = getdents64(folder, entries, *room);
	for (ssize_t at = 0; at < size; at += entry->d_reclen, count++) {
		pid_t tid;

		entry = (const void *)(entries + at);
		tid = strtol(entry->d_name, NULL, 10);
		if (tid > 0 && vec_push(tids, tid))
			return -ENOMEM;
	}
	if (size > (ssize_t)(*room - sizeof(*entry))) {
		*room *= 8;
		return 0;
	}
	/* A thread that has exited takes a position, but may get no entry. */
	*whole =
		!entry || (entry->d_off == count && faccessat(folder, entry->d_name, F_OK, 0) == 0);
	return 0;
}

int tasks_threads_of(pid_t pid, pid_list *tids)
{
	size_t before = tids->count, room = LISTING_BYTES;
	char path[PROC_PATH_SIZE];
	autoclose int folder = -1;
	bool whole = false;
	int err = tasks_check_proc();

	if (err)
		return err;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 && (errno == ENOENT || errno == ESRCH))
		return 0;
	if (folder < 0)
		return fail(errno, "cannot list %s: %m", path);
	for (int tries = 0; !err && !whole && tries < LISTING_TRIES; tries++) {
		tids->count = before;
		err = walk_threads(folder, &room, tids, &whole);
	}
	return err;
}

static int add_children(pid_t pid, pid_list *pids)
{
	pid_list tids = {};
	int err = tasks_threads_of(pid, &tids);

	vec_for_each(tid, &tids) {
		autofree char *list = NULL;
		char path[PROC_PATH_SIZE], *next;
		pid_t child;

		snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, *tid);
		if (file_read(path, &list, NULL))
			continue; /* the thread has just exited */
		for (next = list; !err && (child = strtol(next, &next, 10));)
			err = vec_push(pids, child);
	}
	vec_free(&tids);
	return err;
}

int tasks_descendants_of(pid_t pid, pid_list *pids)
{
	size_t next = pids->count;
	int err = add_children(pid, pids);

	while (!err && next < pids->count)
		err = add_children(pids->items[next++], pids);
	return err;
}

static int add_command_threads(const struct tasks *tasks, pid_list *tids)
{
	scoped(pid_list_clear) pid_list pids = {};
	int err = vec_push(&pids, tasks->command_pid);

	if (!err && !tasks->no_inherit)
		err = tasks_descendants_of(tasks->command_pid, &pids);
	if (err)
		return err;
	vec_for_each(pid, &pids) {
		err = tasks_threads_of(*pid, tids);
		if (err)
			return err;
	}
	return 0;
}

int tasks_current_threads(const struct tasks *tasks, pid_list *tids)
{
	if (tasks->scope == TASKS_ALL)
		return 0;
	if (tasks->scope == TASKS_COMMAND)
		return add_command_threads(tasks, tids);
	vec_for_each(tid, &tasks->tids) {
		if (vec_push(tids, *tid))
			return -ENOMEM;
	}
	vec_for_each(pid, &tasks->pids) {
		int err = tasks_threads_of(*pid, tids);

		if (err)
			return err;
	}
	return 0;
}

pid_t tasks_living_thread(pid_t pid)
{
	pid_list tids = {};

	if (!thread_lives(pid) && tasks_threads_of(pid, &tids) == 0) {
		vec_for_each(tid, &tids)
			pid = thread_lives(*tid) ? *tid : pid;
	}
	vec_free(&tids);
	return pid;
}

bool tasks_in_pid_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) == 0 &&
	       namespace.st_ino != INITIAL_PID_NAMESPACE;
}
