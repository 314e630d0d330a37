#include "util/sys/thread.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/cgroup.h"

/* The fields of the stat file, counted from the task's name. System time follows user time. */
#define STAT_STATE 1
#define STAT_USER_TIME 12
#define STAT_CPU 37

#define STATE_LABEL "\nState:\t"

/* Under /proc/TID, stat would add up the whole process. */
char *thread_read_file(pid_t tid, const char *name)
{
	char path[64], *text;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return file_read(path, &text, NULL) ? NULL : text;
}

/* The rest of a stat file from that field on; "" if it has none, or if stat is NULL. */
static const char *stat_field(const char *stat, int field)
{
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (int i = 0; at && i < field; i++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *field = strstr(text, label);

	return field ? strtoull(field + strlen(label), NULL, 10) : 0;
}

static bool is_living_state(char state)
{
	return state && state != 'Z' && state != 'X';
}

bool thread_status_read(pid_t tid, struct thread_status *status)
{
	autofree char *stat = thread_read_file(tid, "stat");
	autofree char *lines = thread_read_file(tid, "status");
	const char *name = stat ? strchr(stat, '(') : NULL;
	char state = *stat_field(stat, STAT_STATE);

	if (!lines || !name || !is_living_state(state))
		return false;
	*status = (struct thread_status){
		.pid = number_after(lines, "\nTgid:"),
		.tid = tid,
		.cpu = strtoul(stat_field(stat, STAT_CPU), NULL, 10),
		.runs = state == 'R',
		.switches = number_after(lines, "\nvoluntary_ctxt_switches:") +
			    number_after(lines, "\nnonvoluntary_ctxt_switches:"),
	};
	memcpy(status->comm, name + 1, MIN(strrchr(stat, ')') - name - 1, COMM_SIZE - 1));
	return true;
}

int thread_process(pid_t tid, pid_t *pid)
{
	autofree char *lines = thread_read_file(tid, "status");

	if (!lines)
		return fail(ESRCH,
			    "no such task; give the id of a running one, as ps -eL shows it");
	*pid = number_after(lines, "\nTgid:");
	return 0;
}

bool thread_lives(pid_t tid)
{
	autofree char *lines = thread_read_file(tid, "status");
	const char *state = lines ? strstr(lines, STATE_LABEL) : NULL;

	return state && is_living_state(state[strlen(STATE_LABEL)]);
}

/* Its schedstat file has the time run, the time waited, and the number of turns on a CPU. */
static bool has_had_a_turn(pid_t tid)
{
	autofree char *stats = thread_read_file(tid, "schedstat");

	return stats && !text_ends_with(stats, " 0\n");
}

struct thread_progress thread_progress_read(pid_t tid)
{
	autofree char *stat = thread_read_file(tid, "stat");
	char state = *stat_field(stat, STAT_STATE);
	struct thread_progress progress = {};

	if (!state)
		return (struct thread_progress){ .gone = true, .has_run = true };
	progress.ticks = strtoull(stat_field(stat, STAT_USER_TIME), NULL, 10) +
			 strtoull(stat_field(stat, STAT_USER_TIME + 1), NULL, 10);
	progress.busy = state == 'R' || state == 'D';
	progress.has_run = state != 'R' || progress.ticks || has_had_a_turn(tid);
	return progress;
}

/* A line is "[<0>] NAME+0xOFFSET/0xSIZE". */
int thread_kernel_stack(pid_t tid, frame_list *frames)
{
	autofree char *text = thread_read_file(tid, "stack");
	int err = 0;

	for (char *rest = text; !err && rest;) {
		char *name = strchr(strsep(&rest, "\n"), ' ');

		if (!name)
			continue;
		*strchrnul(name, '+') = '\0';
		err = frames_add(frames, name + 1);
	}
	return err;
}

/* The file has "running" or -1 in place of a number. */
int thread_syscall(pid_t tid)
{
	autofree char *text = thread_read_file(tid, "syscall");

	return text && isdigit(*text) ? (int)strtol(text, NULL, 10) : -1;
}

char *thread_cgroup(pid_t tid)
{
	autofree char *text = thread_read_file(tid, "cgroup");

	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");

		if (text_starts_with(line, CGROUP_UNIFIED_PREFIX))
			return strdup(line + strlen(CGROUP_UNIFIED_PREFIX));
	}
	return NULL;
}
