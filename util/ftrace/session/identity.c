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

/* Our marker's record gives our id, and the record of our wait for the command gives its. */
struct id_search {
	const struct ftrace_layout *layout;
	char marker[48];
	struct global_ids ids;
};

static int search_record(void *context, uint32_t cpu, struct page_cursor *at, uint64_t until_ns)
{
	struct id_search *search = context;
	const struct ftrace_layout *layout = search->layout;
	enum record_kind kind = layout_kind(layout, at->record);
	uint32_t tid = field32(at->record, layout->tid);

	(void)cpu;
	(void)until_ns;
	if (kind == RECORD_MARKER &&
	    memmem(at->record, at->size, search->marker, strlen(search->marker)))
		search->ids.own = tid;
	else if (kind == RECORD_WAIT && tid == search->ids.own)
		search->ids.command = field32(at->record, layout->wait.tid);
	return page_next(at);
}

static int leave_marks(const struct session *session, const char *marker, pid_t command)
{
	autoclose int fd = tracefs_open(session_file(session, "trace_marker").name, O_WRONLY);
	siginfo_t unused;
	int err;

	if (fd < 0)
		return fd;
	err = file_write_all(fd, marker, strlen(marker));
	if (err)
		return fail(-err, "cannot write to trace_marker: %m");
	if (command)
		waitid(P_PID, command, &unused, WEXITED | WNOHANG | WNOWAIT);
	return 0;
}

static int search_ids(struct session *session, pid_t command, struct global_ids *ids)
{
	static const struct page_reader ops = { .records = search_record };
	struct id_search search = { .layout = &session->layout };
	guarded(buffers_close) struct buffers *buffers = NULL;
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
	err = leave_marks(session, search.marker, command);
	if (err)
		return err;
	err = session_set(session, "tracing_on", "0");
	if (err)
		return err;
	err = session_set_event(session, RECORD_WAIT, false);
	if (err)
		return err;
	err = buffers_open(session->folder, &session->layout, &buffers);
	if (err)
		return err;
	err = buffers_drain(buffers, UINT64_MAX, &ops, &search);
	if (err)
		return err;
	*ids = search.ids;
	if (!ids->own || (command && !ids->command))
		return fail(
			EOPNOTSUPP,
			"cannot find ptool's global pid from this pid namespace; run it on the host");
	return 0;
}

int identity_find(struct session *session, struct global_ids *ids)
{
	const struct tasks *tasks = session->config->tasks;
	pid_t command = tasks->scope == TASKS_COMMAND ? tasks->command_pid : 0;

	if (tasks_in_pid_namespace())
		return search_ids(session, command, ids);
	*ids = (struct global_ids){ getpid(), command };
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
