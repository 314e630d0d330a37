/* The kernel's filter on tasks, and the decoder's list that goes with it. */
#include "util/ftrace/session/targets.h"

#include <signal.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/progress.h"
#include "util/state/tracefs.h"
#include "util/sys/cgroup.h"
#include "util/sys/thread.h"

/* How long to chase threads that start while the filter is being written. */
#define CHASE_NS (10 * NS_PER_SEC)
#define ID_TEXT_SIZE sizeof("4294967295 ")

int task_filter_check(const struct tasks *tasks)
{
	if (tasks->scope != TASKS_LISTED || !tasks_in_pid_namespace())
		return 0;
	return fail(
		EOPNOTSUPP,
		"ftrace cannot take -p or --tid inside a pid namespace; run ptool on the host, or give a command");
}

int task_filter_find_cgroup(const struct tasks *tasks, char **path)
{
	if (!tasks->cgroup)
		return 0;
	if (tasks_in_pid_namespace() || cgroup_in_namespace())
		return fail(
			EOPNOTSUPP,
			"ftrace cannot take --cgroup inside a pid or cgroup namespace; run ptool on the host");
	return cgroup_resolve(tasks->cgroup, path);
}

/* The kernel lists a filter in ascending order. */
static int read_filter(const struct session *session, const char *file, pid_list *tids)
{
	autofree char *text = NULL;
	int err = tracefs_read_setting(session_file(session, file).name, &text);
	pid_t tid;

	for (char *next = text; !err && (tid = strtol(next, &next, 10));)
		err = vec_push(tids, tid);
	return err;
}

static int write_filter(const struct session *session, const char *file, const pid_list *tids,
			bool extend)
{
	autofree char *text = calloc(tids->count + 1, ID_TEXT_SIZE);
	char *end = text;

	if (!text)
		return fail_nomem();
	vec_for_each(tid, tids)
		end += sprintf(end, "%s%d", end == text ? "" : " ", *tid);
	return extend ? state_extend(session_file(session, file).name, text)
		      : session_set(session, file, text);
}

/*
 * Adds the threads of the listed processes that the filter lacks. A write can itself lose a thread
 * that starts meanwhile, so the filter is complete only once a listing is all in it. It is read on
 * both sides of the listing, since it gains and drops short threads all the time.
 */
static int add_missing_threads(const struct session *session, const char *file, bool *complete)
{
	scoped(pid_list_clear) pid_list before = {}, current = {}, after = {}, missing = {};
	struct tasks processes = { .scope = TASKS_LISTED, .pids = session->config->tasks->pids };
	int err = read_filter(session, file, &before);

	if (err)
		return err;
	err = tasks_current_threads(&processes, &current);
	if (err)
		return err;
	err = read_filter(session, file, &after);
	if (err)
		return err;
	*complete = true;
	vec_for_each(tid, &current) {
		if (pid_list_has(&before, *tid) || pid_list_has(&after, *tid))
			continue;
		*complete = false;
		/* The id of one that is gone would stay. The next listing shows what it started. */
		if (kill(*tid, 0) && errno == ESRCH)
			continue;
		if (vec_push(&missing, *tid))
			return -ENOMEM;
	}
	return missing.count ? write_filter(session, file, &missing, true) : 0;
}

static int filter_listed_tasks(const struct session *session, const char *file)
{
	const struct tasks *tasks = session->config->tasks;
	scoped(pid_list_clear) pid_list first = {};
	uint64_t deadline = clock_now_ns() + CHASE_NS;
	bool complete = false;
	int err = tasks_current_threads(tasks, &first);

	if (err)
		return err;
	/* They may have just exited, and an empty list would mean every task. */
	if (!first.count && vec_push(&first, tasks->pids.items[0]))
		return -ENOMEM;
	err = write_filter(session, file, &first, false);
	while (!err && !complete && clock_now_ns() < deadline)
		err = add_missing_threads(session, file, &complete);
	if (err || complete)
		return err;
	return fail(
		EOPNOTSUPP,
		"the process starts threads faster than ftrace's filter can take them in; use -a, or give it as the command");
}

static int filter_one_task(const struct session *session, const char *file, pid_t tid)
{
	return write_filter(session, file, &(pid_list){ &tid, 1, 1 }, false);
}

/* Following forks also makes the kernel drop the id of a task that is gone. */
static int set_filter(const struct session *session, const char *file, const char *follow_option,
		      const struct global_ids *ids)
{
	int err = session_set(session, follow_option, "1");

	if (err)
		return err;
	if (session->config->tasks->scope == TASKS_COMMAND)
		return filter_one_task(session, file, ids->command);
	return filter_listed_tasks(session, file);
}

static int list_own_threads(const struct own_tids *own, pid_list *tids)
{
	vec_for_each(tid, &own->readers) {
		if (vec_push(tids, *tid))
			return -ENOMEM;
	}
	return vec_push(tids, own->main);
}

int task_filter_add_own_events(const struct session *session, const struct global_ids *ids)
{
	scoped(pid_list_clear) pid_list tids = {};
	int err = list_own_threads(&ids->own, &tids);

	if (err)
		return err;
	return write_filter(session, "set_event_pid", &tids, true);
}

/* The kernel would keep the id of a thread that ends, and hide the next task that gets it. */
static int list_lasting_threads(pid_list *tids)
{
	scoped(pid_list_clear) pid_list all = {};
	int err = tasks_threads_of(getpid(), &all);

	vec_for_each(tid, &all) {
		if (!err && *tid != progress_thread_id())
			err = vec_push(tids, *tid);
	}
	return err;
}

/* In a pid namespace the global ids of ptool's other threads are not known. They seldom wake. */
static int leave_ptool_out(const struct session *session, const struct global_ids *ids)
{
	scoped(pid_list_clear) pid_list tids = {};
	int err = tasks_in_pid_namespace() ? list_own_threads(&ids->own, &tids)
					   : list_lasting_threads(&tids);

	if (err)
		return err;
	return write_filter(session, "set_ftrace_notrace_pid", &tids, false);
}

int task_filter_set(const struct session *session, const struct global_ids *ids)
{
	int err;

	if (session->config->tasks->scope == TASKS_ALL) {
		err = session_set(session, "options/function-fork", "0");
		if (err)
			return err;
		return leave_ptool_out(session, ids);
	}
	err = set_filter(session, "set_ftrace_pid", "options/function-fork", ids);
	/* Of the events, only task switches are frequent enough to be worth a filter. */
	if (err || !ftrace_filters_events(session->config))
		return err;
	return set_filter(session, "set_event_pid", "options/event-fork", ids);
}

/* The kernel's filter has followed all that was started since it was set, such as under -D. */
static int list_threads(const struct session *session, const struct global_ids *ids, pid_list *tids)
{
	const struct tasks *tasks = session->config->tasks;
	int err;

	if (!tasks->no_inherit && !tasks->tids.count) {
		err = read_filter(session, "set_ftrace_pid", tids);
		/* A thread is in its process's list a moment before it is in the filter. */
		if (err || tasks->scope != TASKS_LISTED)
			return err;
	}
	err = tasks_current_threads(tasks, tids);
	if (err || !tids->count || !tasks_in_pid_namespace())
		return err;
	tids->items[0] = ids->command;
	if (tids->count == 1)
		return 0;
	return fail(
		EOPNOTSUPP,
		"inside a pid namespace, ftrace cannot tell the threads that started during -D from children; leave out -D or --no-inherit");
}

static bool belongs_to_listed_process(const struct tasks *tasks, pid_t tid)
{
	pid_t process;

	vec_for_each(pid, &tasks->pids) {
		if (thread_process(tid, &process) == 0 && process == *pid)
			return true;
	}
	return false;
}

static int follow_targets(const struct session *session, const struct global_ids *ids,
			  struct decoder *decoder)
{
	const struct tasks *tasks = session->config->tasks;
	scoped(pid_list_clear) pid_list tids = {};
	int err;

	if (tasks->scope == TASKS_ALL)
		return 0;
	err = list_threads(session, ids, &tids);
	if (err)
		return err;
	vec_for_each(tid, &tids) {
		err = decoder_follow(decoder, *tid, FOLLOW_FAMILY);
		if (err)
			return err;
	}
	vec_for_each(tid, &tasks->tids) {
		if (belongs_to_listed_process(tasks, *tid))
			continue;
		err = decoder_follow(decoder, *tid, FOLLOW_ALONE);
		if (err)
			return err;
	}
	if (ids->command && tasks->command_held && filters_pass_execve(session->config))
		return decoder_follow(decoder, ids->command, FOLLOW_FROM_EXEC);
	return 0;
}

int task_filter_start(const struct session *session, const struct global_ids *ids,
		      struct decoder *decoder)
{
	const char *cgroup = session->config->tasks->cgroup;
	scoped(pid_list_clear) pid_list members = {};
	int err = follow_targets(session, ids, decoder);

	if (err || !cgroup)
		return err;
	err = cgroup_threads(cgroup, &members);
	if (err)
		return err;
	return decoder_set_members(decoder, &members);
}
