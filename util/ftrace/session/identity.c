/* The global ids and the names of tasks. */
#include "util/ftrace/session/targets.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/wait.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/ftrace/session/buffers.h"
#include "util/state/tracefs.h"
#include "util/sys/thread.h"

/* Our marker's record gives our id, and the record of our wait for any other task gives its. */
struct id_search {
	const struct ftrace_layout *layout;
	char marker[48];
	pid_t own;
	pid_list awaited;
};

static void id_search_clear(struct id_search *search)
{
	vec_free(&search->awaited);
}

static int search_record(void *context, uint32_t cpu, struct page_cursor *at, uint64_t until_ns)
{
	struct id_search *search = context;
	const struct ftrace_layout *layout = search->layout;
	enum record_kind kind = layout_kind(layout, at->record);
	pid_t tid = field32(at->record, layout->tid);

	(void)cpu;
	(void)until_ns;
	if (kind == RECORD_MARKER &&
	    memmem(at->record, at->size, search->marker, strlen(search->marker)))
		search->own = tid;
	if (kind == RECORD_WAIT && tid == search->own &&
	    vec_push(&search->awaited, field32(at->record, layout->wait.tid)))
		return -ENOMEM;
	return page_next(at);
}

static int leave_marks(const struct session *session, const char *marker, const pid_list *others)
{
	autoclose int fd = tracefs_open(session_file(session, "trace_marker").name, O_WRONLY);
	siginfo_t unused;
	int err;

	if (fd < 0)
		return fd;
	err = file_write_all(fd, marker, strlen(marker));
	if (err)
		return fail(-err, "cannot write to trace_marker: %m");
	vec_for_each(tid, others)
		waitid(P_PID, *tid, &unused, WEXITED | WNOHANG | WNOWAIT);
	return 0;
}

/* Finds the id of this thread, and replaces each of the others by its global id. */
static int search_ids(struct session *session, pid_t *own, pid_list *others)
{
	static const struct page_reader ops = { .records = search_record };
	scoped(id_search_clear) struct id_search search = { .layout = &session->layout };
	guarded(buffers_close) struct buffers *buffers = NULL;
	uint64_t drained_ns;
	int err = session_load_layout(session, RECORD_MARKER);

	if (err)
		return err;
	snprintf(search.marker, sizeof(search.marker), "ptool %" PRIu64, clock_now_ns());
	err = session_set_event(session, RECORD_WAIT, true);
	if (err)
		return err;
	err = session_set(session, "tracing_on", "1");
	if (err)
		return err;
	err = leave_marks(session, search.marker, others);
	if (err)
		return err;
	err = session_set(session, "tracing_on", "0");
	if (err)
		return err;
	err = session_set_event(session, RECORD_WAIT, false);
	if (err)
		return err;
	err = buffers_open(session, &buffers);
	if (err)
		return err;
	err = buffers_drain(buffers, (struct drain_goal){ UINT64_MAX }, &ops, &search, &drained_ns);
	if (err)
		return err;
	if (!search.own || search.awaited.count != others->count)
		return fail(
			EOPNOTSUPP,
			"cannot find ptool's global pid from this pid namespace; run it on the host");
	*own = search.own;
	for (size_t i = 0; i < others->count; i++)
		others->items[i] = search.awaited.items[i];
	return 0;
}

int identity_find(struct session *session, const pid_list *readers, struct global_ids *ids)
{
	const struct tasks *tasks = session->config->tasks;
	bool has_command = tasks->scope == TASKS_COMMAND;
	pid_list *others = &ids->own.readers; /* the command is the last of them for a while */
	int err;

	ids->own.main = getpid();
	vec_for_each(tid, readers) {
		if (vec_push(others, *tid))
			return -ENOMEM;
	}
	if (has_command && vec_push(others, tasks->command_pid))
		return -ENOMEM;
	err = tasks_in_pid_namespace() ? search_ids(session, &ids->own.main, others) : 0;
	if (err)
		return err;
	if (has_command)
		ids->command = others->items[--others->count];
	pid_list_sort(others);
	return 0;
}

static bool describe_from_proc(struct task *task)
{
	autofree char *comm = NULL;
	char path[32];
	size_t size;
	pid_t pid;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/comm", task->tid);
	if (tasks_in_pid_namespace() || thread_process(task->tid, &pid) ||
	    file_read(path, &comm, &size) || !size)
		return false;
	task->pid = pid;
	snprintf(task->comm, sizeof(task->comm), "%.*s", (int)size - 1, comm);
	return true;
}

/* The kernel remembers the names of the last tasks that it traced, by global id. */
static void describe_from_tracefs(struct task *task)
{
	autofree char *list = NULL;

	if (tracefs_read("saved_cmdlines", &list))
		return;
	for (char *rest = list; rest;) {
		char *name;

		if (strtoul(strsep(&rest, "\n"), &name, 10) == task->tid && *name == ' ')
			snprintf(task->comm, sizeof(task->comm), "%s", name + 1);
	}
}

void identity_describe(struct task *task)
{
	task->pid = task->tid;
	strcpy(task->comm, "<...>");
	if (!describe_from_proc(task))
		describe_from_tracefs(task);
}
