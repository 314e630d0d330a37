/* The kernel's filter on tasks, and the decoder's list that goes with it. */
#include "util/ftrace/session/targets.h"

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/state/tracefs.h"

/* A round misses a thread only if a thread that it had not reached yet starts one meanwhile. */
#define ROUNDS_MAX 8
#define ID_TEXT_SIZE sizeof("4294967295 ")

int task_filter_check(const struct tasks *tasks)
{
	if (tasks->scope != TASKS_LISTED || !tasks_in_pid_namespace())
		return 0;
	return fail(
		EOPNOTSUPP,
		"ftrace cannot take -p or --tid inside a pid namespace; run ptool on the host, or give a command");
}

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

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

/* Returns how many threads it had to add. The kernel lists its filter in ascending order. */
static int add_missing_threads(const struct session *session, const char *file)
{
	scoped(pid_list_clear) pid_list current = {}, filtered = {}, missing = {};
	int err = tasks_current_threads(session->config->tasks, &current);

	if (err)
		return err;
	err = read_filter(session, file, &filtered);
	if (err)
		return err;
	vec_for_each(tid, &current) {
		bool known = filtered.count &&
			     bsearch(tid, filtered.items, filtered.count, sizeof(*tid), ascending);

		if (!known && vec_push(&missing, *tid))
			return -ENOMEM;
	}
	if (!missing.count)
		return 0;
	err = write_filter(session, file, &missing, true);
	if (err)
		return err;
	return missing.count;
}

static int filter_listed_tasks(const struct session *session, const char *file)
{
	const struct tasks *tasks = session->config->tasks;
	scoped(pid_list_clear) pid_list first = {};
	int err = tasks_current_threads(tasks, &first);

	if (err)
		return err;
	/* They may have just exited, and an empty list would mean every task. */
	if (!first.count && vec_push(&first, tasks->pids.items[0]))
		return -ENOMEM;
	err = write_filter(session, file, &first, false);
	if (err)
		return err;
	for (int round = 0; round < ROUNDS_MAX; round++) {
		int added = add_missing_threads(session, file);

		if (added <= 0)
			return added;
	}
	return 0;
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

int task_filter_set(const struct session *session, const struct global_ids *ids)
{
	int err;

	if (session->config->tasks->scope == TASKS_ALL) {
		err = session_set(session, "options/function-fork", "0");
		if (err)
			return err;
		return filter_one_task(session, "set_ftrace_notrace_pid", ids->own);
	}
	err = set_filter(session, "set_ftrace_pid", "options/function-fork", ids);
	/* Of the events, only task switches are frequent enough to be worth a filter. */
	if (err || !session->config->off_cpu)
		return err;
	return set_filter(session, "set_event_pid", "options/event-fork", ids);
}

/* The kernel's filter has followed all that was started since it was set, such as under -D. */
static int list_threads(const struct session *session, const struct global_ids *ids, pid_list *tids)
{
	const struct tasks *tasks = session->config->tasks;
	int err;

	if (!tasks->no_inherit && !tasks->tids.count)
		return read_filter(session, "set_ftrace_pid", tids);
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
		if (tasks_process_of(tid, &process) == 0 && process == *pid)
			return true;
	}
	return false;
}

int task_filter_start(const struct session *session, const struct global_ids *ids,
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
